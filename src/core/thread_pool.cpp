// The threads behind `run_parts`, called helpers. Each call is a numbered round. The caller announces it in
// the Offer, which idle helpers watch. A helper then claims the round in its own Seat, runs its part and
// marks it finished. The caller competes for the same claims once it has run its own part, so it never waits
// for a helper that is asleep or has lost its CPU before starting.
//
// Passing a cache line between two cores can take 300 ns, and some rounds last only a few microseconds. So a
// round takes no lock unless a thread sleeps, and what different threads write lies on different lines.

#include "core/thread_pool.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>

#include "core/signals.h"

namespace modelkeep {
namespace {

/// Processors fetch cache lines in pairs.
constexpr std::size_t apart = 128;
constexpr std::chrono::milliseconds waiting_interval(20);
constexpr std::chrono::microseconds watching_time(50);
constexpr std::chrono::microseconds time_before_yielding(10);

/// Where one thread waits for a condition that another makes true. The condition must be read and written by
/// sequentially consistent atomics, so that either the waiter sees it or the waker sees `asleep_`.
class alignas(apart) WaitingRoom {
 public:
  /// Waking a sleeping thread takes as long as a small job, so this watches for a moment before it sleeps.
  /// Returns false if `limit` passes first.
  template <class Condition>
  bool wait(const Condition& condition, std::optional<std::chrono::milliseconds> limit = {}) {
    const auto start = std::chrono::steady_clock::now();
    for (auto now = start; now - start < watching_time; now = std::chrono::steady_clock::now()) {
      if (condition()) return true;
      // The other thread may be waiting for this very CPU. Staying runnable lets the system move them apart.
      if (now - start > time_before_yielding) std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    asleep_ = true;
    const auto woken = [this] { return !asleep_; };
    if (!condition()) limit ? void(signal_.wait_for(lock, *limit, woken)) : signal_.wait(lock, woken);
    asleep_ = false;
    return condition();
  }

  void wake() {
    if (!asleep_) return;
    {
      const std::scoped_lock lock(mutex_);
      asleep_ = false;
    }
    signal_.notify_one();
  }

 private:
  std::atomic<bool> asleep_ = false;
  std::mutex mutex_;
  std::condition_variable signal_;
};

struct Seat {
  /// The last round whose part somebody has taken. Only one of those who try for a round succeeds.
  alignas(apart) std::atomic<std::uint64_t> claimed = 0;
  alignas(apart) std::atomic<std::uint64_t> finished = 0;
  WaitingRoom room;

  bool claim(std::uint64_t round) {
    std::uint64_t last = claimed;
    while (last < round) {
      if (claimed.compare_exchange_strong(last, round)) return true;
    }
    return false;
  }
};

struct alignas(apart) Offer {
  /// The round's number times `max_threads`, plus the number of helpers that it wants.
  std::atomic<std::uint64_t> round = 0;
  /// A helper may read this only between claiming the round and finishing it.
  std::optional<FunctionRef<void(std::size_t)>> work;
};

class ThreadPool {
 public:
  void run(std::size_t parts, FunctionRef<void(std::size_t)> work, FunctionRef<void()> while_waiting) {
    if (in_use_.exchange(true, std::memory_order_acquire)) {
      for (std::size_t part = 0; part < parts; ++part) work(part);
      return;
    }
    grow(parts - 1);
    const std::size_t helpers = std::min(parts - 1, seats_.size());
    const std::uint64_t round = (++rounds_ * max_threads) + helpers;
    offer_.work = work;
    offer_.round = round;
    for (std::size_t i = 0; i < helpers; ++i) seats_[i].room.wake();

    work(0);
    for (std::size_t part = helpers + 1; part < parts; ++part) work(part);
    for (std::size_t i = 0; i < helpers; ++i) {
      if (seats_[i].finished == round || !seats_[i].claim(round)) continue;
      work(i + 1);
      seats_[i].finished = round;
    }
    for (std::size_t i = 0; i < helpers; ++i) {
      const auto finished = [&] { return seats_[i].finished == round; };
      while (!finished() && !callers_room_.wait(finished, waiting_interval)) while_waiting();
    }
    in_use_.store(false, std::memory_order_release);
  }

 private:
  void grow(std::size_t helpers) noexcept {
    if (seats_.size() >= helpers) return;
    const SignalsBlocked inherited_by_new_threads;
    std::size_t started = seats_.size();
    try {
      for (; started < helpers; ++started) {
        Seat& seat = seats_.emplace_back();
        std::thread([this, &seat, part = started + 1] { serve(seat, part); }).detach();
      }
    } catch (const std::exception&) {
      // The work runs on the threads that there are.
      if (seats_.size() > started) seats_.pop_back();
      return;
    }
    // Linux often starts a thread on its parent's CPU, and takes milliseconds to move one of the two away.
    // But a thread that wakes from sleep is usually given an idle CPU at once, so both sleep first.
    std::this_thread::sleep_for(watching_time);
  }

  [[noreturn]] void serve(Seat& seat, std::size_t part) {
    std::uint64_t seen = 0;
    std::uint64_t round = 0;
    const auto is_wanted = [&] {
      round = offer_.round;
      return round != seen && part <= round % max_threads;
    };
    while (true) {
      if (!seat.room.wait(is_wanted)) continue;
      seen = round;
      if (!seat.claim(round)) continue;
      (*offer_.work)(part);  // NOLINT(bugprone-unchecked-optional-access): it is set before each round
      seat.finished = round;
      callers_room_.wake();
    }
  }

  Offer offer_;
  WaitingRoom callers_room_;
  std::atomic<bool> in_use_ = false;
  // Only the caller that has set `in_use_` touches these.
  std::uint64_t rounds_ = 0;
  std::deque<Seat> seats_;
};

// The pool is never destroyed, because its threads outlive main. A forked child has none of those threads, so
// it forgets the pool and starts a new one.
std::atomic<ThreadPool*> current_pool = nullptr;
const int fork_handler = ::pthread_atfork(nullptr, nullptr, [] { current_pool = nullptr; });

ThreadPool& pool() {
  ThreadPool* existing = current_pool.load();
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<ThreadPool>();
  return current_pool.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

void run_parts(std::size_t parts, FunctionRef<void(std::size_t)> work, FunctionRef<void()> while_waiting) {
  if (parts == 1) return work(0);
  pool().run(parts, work, while_waiting);
}

}  // namespace modelkeep
