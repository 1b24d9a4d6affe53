// A loop of parallel_for becomes a Job: a row of chunks and a counter, from which each thread takes the next
// chunk until none is left. The calling thread works on it like the threads of the pool (its "helpers").
//
// Only the calling thread runs the user's callbacks. If it is told to stop, it marks the job as cancelled,
// and the helpers see that mark as their own `should_stop`.

#include "core/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "core/cpu_limits.h"
#include "core/sizes.h"
#include "core/thread_pool.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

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
  const auto caller = std::this_thread::get_id();
  run_parts(
      std::min(thread_count(), job.chunks()),
      [&job, caller](std::size_t) { std::this_thread::get_id() == caller ? job.work() : job.help(); },
      [&job] { job.poll_for_cancelling(); });
  job.rethrow();
}

}  // namespace modelkeep
