// The thread pool behind parallel_for. A loop becomes a Job: a row of chunks and a counter, from which each
// thread takes the next chunk until none is left. The calling thread offers the job to the Pool, works on it
// like the pool's threads (its "helpers"), and then waits for those that joined. The pool serves one job at a
// time, so a second caller, or a loop within a chunk, runs on its own thread alone.
//
// Only the calling thread runs the user's callbacks. If it is told to stop, it marks the job as cancelled,
// and the helpers see that mark as their own `should_stop`.

#include "core/parallel.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "core/cpu_limits.h"
#include "core/signals.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::size_t max_threads = 1024;
constexpr std::chrono::milliseconds cancel_poll_interval(20);

class Job {
 public:
  Job(std::size_t count, std::size_t grain, FunctionRef<void(std::size_t, std::size_t)> body)
      : count_(count), grain_(grain), chunks_(ceil_div(count, grain)), body_(body) {}

  [[nodiscard]] std::size_t chunks() const { return chunks_; }

  /// Runs chunks until none is left. An error is kept for `rethrow`.
  void work() noexcept {
    for (std::size_t chunk = next_++; chunk < chunks_; chunk = next_++) {
      try {
        check_cancelled();
        const std::size_t begin = chunk * grain_;
        body_(begin, begin + std::min(grain_, count_ - begin));
      } catch (...) {
        fail(chunk);
      }
    }
  }

  /// `work` on a pool thread, where a loop within a chunk ends once the caller has cancelled.
  void help() noexcept {
    const WorkOptions options{.should_stop = [this] { return cancelled_.load(); }};
    const WorkScope scope(options);
    work();
  }

  /// For the caller, while it waits for the other threads.
  void poll_for_cancelling() noexcept {
    try {
      if (!cancelled_) check_cancelled();
    } catch (...) {
      fail(chunks_);
    }
  }

  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static bool is_handling_cancellation() noexcept {
    try {
      throw;
    } catch (const Cancelled&) {
      return true;
    } catch (...) {
      return false;
    }
  }

  /// Starts no more chunks, and keeps the error of the earliest one that failed. Chunks start in order and
  /// those under way run on, so that is the error which a single thread would have met.
  void fail(std::size_t chunk) noexcept {
    next_ = chunks_;
    if (is_handling_cancellation()) cancelled_ = true;
    const std::scoped_lock lock(error_mutex_);
    if (error_ && error_chunk_ < chunk) return;
    error_ = std::current_exception();
    error_chunk_ = chunk;
  }

  std::size_t count_;
  std::size_t grain_;
  std::size_t chunks_;
  FunctionRef<void(std::size_t, std::size_t)> body_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<bool> cancelled_ = false;
  std::mutex error_mutex_;
  std::exception_ptr error_;
  std::size_t error_chunk_ = 0;
};

/// Waking a sleeping thread takes as long as a small job. So a helper that waits for a job, and a caller that
/// waits for its helpers, first watch the condition for a moment before they sleep.
template <class Condition>
void spin_until(const Condition& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(50);
  while (!condition() && std::chrono::steady_clock::now() < deadline) {
  }
}

class Pool {
 public:
  /// Runs `job` with up to `helpers` more threads, or alone if another job has the pool.
  void run(Job& job, std::size_t helpers) {
    if (in_use_.exchange(true, std::memory_order_acquire)) {
      job.work();
      return;
    }
    grow(helpers);
    {
      const std::scoped_lock lock(mutex_);
      job_ = &job;
      helpers_wanted_ = helpers;
    }
    offered_.notify_all();
    job.work();
    {
      const std::scoped_lock lock(mutex_);
      helpers_wanted_ = 0;
    }
    while (!wait_briefly_for_helpers()) job.poll_for_cancelling();
    in_use_.store(false, std::memory_order_release);
  }

 private:
  /// True once all have left the job.
  bool wait_briefly_for_helpers() {
    const auto finished = [this] { return helpers_at_work_ == 0; };
    spin_until(finished);
    std::unique_lock lock(mutex_);
    return finished_.wait_for(lock, cancel_poll_interval, finished);
  }

  void grow(std::size_t helpers) noexcept {
    if (threads_ >= helpers) return;
    const SignalsBlocked inherited_by_new_threads;
    try {
      for (; threads_ < helpers; ++threads_) std::thread([this] { serve(); }).detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the job runs on the threads there are
    }
  }

  [[noreturn]] void serve() {
    const auto is_wanted = [this] { return helpers_wanted_ > 0; };
    while (true) {
      spin_until(is_wanted);
      std::unique_lock lock(mutex_);
      offered_.wait(lock, is_wanted);
      --helpers_wanted_;
      ++helpers_at_work_;
      Job* job = job_;
      lock.unlock();
      job->help();
      lock.lock();
      // The job has no chunks left, so nobody else need join it.
      helpers_wanted_ = 0;
      if (--helpers_at_work_ == 0) finished_.notify_one();
    }
  }

  std::atomic<bool> in_use_ = false;
  std::size_t threads_ = 0;
  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable finished_;
  Job* job_ = nullptr;
  std::atomic<std::size_t> helpers_wanted_ = 0;
  std::atomic<std::size_t> helpers_at_work_ = 0;
};

// The pool is never destroyed, because its threads outlive main. A forked child has none of those threads, so
// it forgets the pool and starts a new one.
std::atomic<Pool*> current_pool = nullptr;
const int fork_handler = ::pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

Pool& pool() {
  Pool* existing = current_pool.load();
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

std::size_t thread_count() {
  if (const std::size_t limit = thread_limit(); limit > 0) return std::min(limit, max_threads);
  return std::min(default_thread_count(), max_threads);
}

void parallel_for(std::size_t count, std::size_t grain, FunctionRef<void(std::size_t, std::size_t)> body) {
  grain = std::max<std::size_t>(grain, 1);
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  Job job(count, grain, body);
  if (const std::size_t threads = std::min(thread_count(), job.chunks()); threads > 1) {
    pool().run(job, threads - 1);
  } else {
    job.work();
  }
  job.rethrow();
}

}  // namespace modelkeep
