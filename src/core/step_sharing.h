#pragma once

#include <chrono>
#include <cstddef>

#include "core/function_ref.h"

namespace modelkeep {

/// Shares among threads a step that is repeated many times and may last only microseconds, such as a time
/// step of a reservoir. Each thread gets the same items every time.
///
/// A step cannot end before its slowest thread. On a busy machine, a thread that loses its CPU holds up the
/// others for longer than hundreds of steps take. So this keeps account of the time that sharing gains and
/// loses, and after a loss runs the steps on the calling thread alone for a while.
class StepSharing {
 public:
  /// A step has `items` items, which together cost about as much as `work` multiplications of sparse weights.
  StepSharing(std::size_t items, std::size_t work) : items_(items), work_(work) {}

  /// Calls `body(begin, end)` for ranges that together cover the items, on at most `threads` threads. The
  /// ranges vary, so no result may depend on them. `body` must not throw. With one thread, this takes no lock
  /// and makes no system call.
  void run(std::size_t threads, FunctionRef<void(std::size_t, std::size_t)> body);

 private:
  using Clock = std::chrono::steady_clock;
  void settle(Clock::time_point start, Clock::duration alone);

  std::size_t items_;
  std::size_t work_;
  /// The least time that a step has taken, or would have taken, on one thread.
  Clock::duration alone_ = Clock::duration::max();
  /// The time that sharing has gained lately. It is negative after a loss.
  Clock::duration gained_ = {};
  Clock::time_point alone_until_ = {};
};

}  // namespace modelkeep
