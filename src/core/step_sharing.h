#pragma once

#include <chrono>
#include <cstddef>

#include "core/function_ref.h"

namespace modelkeep {

/// Shares among threads a step that is repeated many times and may last only microseconds, such as a time
/// step of a reservoir. Each thread gets the same items for many steps in a row, so their data stays in its
/// cache.
///
/// The caller starts sooner than its helpers, by a time that differs much between processors. So its share is
/// found by trial: it takes an item more while it has to wait, and now and then tries one fewer.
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
  void balance(std::size_t own, bool waited);
  void settle(Clock::time_point now, Clock::duration taken);

  std::size_t items_;
  std::size_t work_;
  /// How many items the caller wants. It gets no fewer than an even share.
  std::size_t own_ = 0;
  /// The steps since `own_` was last judged, and in how many of them the caller could have done one more
  /// item.
  int steps_ = 0;
  int waits_ = 0;
  /// For so many more judgements, the caller's share will not be made smaller.
  int hold_ = 0;
  /// The least time that a step has taken, or would have taken, on one thread.
  Clock::duration alone_ = Clock::duration::max();
  /// The time that sharing has gained lately. It is negative after a loss.
  Clock::duration gained_ = {};
  Clock::time_point alone_until_ = {};
};

}  // namespace modelkeep
