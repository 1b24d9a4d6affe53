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
  void poll() noexcept {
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

  // Chunks start in order, so every earlier one still runs to its end, unless the job is cancelled.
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

/// Waking a sleeping thread takes as long as a small job, so both sides watch briefly before they sleep.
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
    if (taken_.exchange(true, std::memory_order_acquire)) {
      job.work();
      return;
    }
    grow(helpers);
    {
      const std::scoped_lock lock(mutex_);
      job_ = &job;
      seats_ = helpers;
    }
    offered_.notify_all();
    job.work();
    {
      const std::scoped_lock lock(mutex_);
      seats_ = 0;
    }
    while (!helpers_finish()) job.poll();
    taken_.store(false, std::memory_order_release);
  }

 private:
  /// Waits for that, but only briefly.
  bool helpers_finish() {
    const auto finished = [this] { return working_ == 0; };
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
    const auto has_seat = [this] { return seats_ > 0; };
    while (true) {
      spin_until(has_seat);
      std::unique_lock lock(mutex_);
      offered_.wait(lock, has_seat);
      --seats_;
      ++working_;
      Job* job = job_;
      lock.unlock();
      job->help();
      lock.lock();
      // The job has no chunks left, so nobody else need join it.
      seats_ = 0;
      if (--working_ == 0) finished_.notify_one();
    }
  }

  std::atomic<bool> taken_ = false;
  std::size_t threads_ = 0;
  std::mutex mutex_;
  std::condition_variable offered_;
  std::condition_variable finished_;
  Job* job_ = nullptr;
  std::atomic<std::size_t> seats_ = 0;
  std::atomic<std::size_t> working_ = 0;
};

// Never destroyed, as its threads outlive main. A forked child has none of them and starts a new pool.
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
