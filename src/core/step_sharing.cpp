#include "core/step_sharing.h"

#include <algorithm>

#include "core/thread_pool.h"

namespace modelkeep {
namespace {

/// The caller's share is judged after this many steps.
constexpr int steps_per_judgement = 16;
/// Once a share has proved too small, it is tried again only after this many judgements.
constexpr int judgements_per_trial = 64;
/// With less work than this for each helper, passing the data around costs more than a helper saves.
constexpr std::size_t work_per_helper = 20'000;
/// Older gains are forgotten, so that a machine which turns busy is noticed soon.
constexpr std::chrono::milliseconds max_gain(20);
/// Starting or waking the threads may cost this much before anything is gained.
constexpr std::chrono::milliseconds tolerated_loss(2);
/// The caller works alone for this many times a loss, which bounds the share of the time that can be lost.
constexpr int rest_per_loss = 8;
/// A loss can also be a pause of the whole process, which says nothing about the machine.
constexpr std::chrono::milliseconds max_rest(250);

}  // namespace

void StepSharing::run(std::size_t threads, FunctionRef<void(std::size_t, std::size_t)> body) {
  const std::size_t parts = std::min({threads, items_, 1 + (work_ / work_per_helper)});
  if (parts < 2) return body(0, items_);
  const Clock::time_point start = Clock::now();
  if (start < alone_until_) {
    body(0, items_);
    alone_ = std::min(alone_, Clock::now() - start);
    return;
  }

  // Every helper keeps an item.
  const std::size_t own = std::clamp(own_, items_ / parts, items_ - parts + 1);
  Clock::time_point own_start;
  Clock::time_point own_end;
  // The helpers fetch what this captures from the caller's cache, so it holds values and not references.
  const auto run_part = [body, own, others = items_ - own, helpers = parts - 1, &own_start,
                         &own_end](std::size_t part) {
    if (part > 0) return body(own + (others * (part - 1) / helpers), own + (others * part / helpers));
    own_start = Clock::now();
    body(0, own);
    own_end = Clock::now();
  };
  run_parts(parts, run_part, [] {});
  const Clock::time_point now = Clock::now();
  const Clock::duration own_time = own_end - own_start;
  const Clock::duration item_time = own_time / static_cast<Clock::rep>(own);
  // Just learning that the helpers are done takes a moment, which may be longer than a small item.
  balance(own, now - own_end > std::max(item_time, own_time / 16));
  alone_ = std::min(alone_, item_time * static_cast<Clock::rep>(items_));
  settle(now, now - start);
}

void StepSharing::balance(std::size_t own, bool waited) {
  waits_ += waited ? 1 : 0;
  if (++steps_ < steps_per_judgement) return;
  if (2 * waits_ > steps_) {
    own_ = own + 1;
    hold_ = judgements_per_trial;
  } else if (hold_ > 0) {
    --hold_;
  } else {
    own_ = own - 1;
  }
  steps_ = waits_ = 0;
}

void StepSharing::settle(Clock::time_point now, Clock::duration taken) {
  gained_ = std::min<Clock::duration>(gained_ + alone_ - taken, max_gain);
  if (gained_ > -tolerated_loss) return;
  alone_until_ = now + std::min<Clock::duration>(-gained_ * rest_per_loss, max_rest);
  gained_ = {};
}

}  // namespace modelkeep
