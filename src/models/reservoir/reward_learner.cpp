#include "models/reservoir/reward_learner.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/optional_field.h"
#include "modelkeep/error.h"
#include "models/reservoir/factorize.h"
#include "models/reservoir/reward_rule.h"

namespace modelkeep::reservoir {
namespace {

RewardRule stored_rule(const Record& part) {
  Fields fields(part.at("rule").record());
  return read_rule(fields);
}

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

void raise_keeping_sign(std::span<double> values, double power) {
  if (power == 1) return;
  for (double& value : values) value = std::copysign(std::pow(std::abs(value), power), value);
}

/// Sets sums = keep × sums + leftᵀ right, and updates `bound` likewise. Validation requires that no entry
/// exceeds the bound. That holds because both are rounded in the same steps, so this loop must not be
/// replaced by a kernel that fuses the multiplication and the addition.
void add_outer_product(double keep, std::span<const double> left, std::span<const double> right, Matrix& sums,
                       double& bound) {
  bound = (keep * bound) + (largest_magnitude(left) * largest_magnitude(right));
  if (!all_finite(left) || !all_finite(right) || !std::isfinite(bound))
    throw InvalidInput("the eligibility would not be finite; scale the inputs down");
  for (std::size_t i = 0; i < left.size(); ++i) {
    double* const row = sums.row(i);
    const double factor = left[i];
    for (std::size_t j = 0; j < right.size(); ++j) row[j] = (keep * row[j]) + (factor * right[j]);
  }
}

}  // namespace

std::uint64_t SplitMix64::next() {
  state += 0x9E3779B97F4A7C15U;
  std::uint64_t bits = state;
  bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
  bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
  return bits ^ (bits >> 31U);
}

double SplitMix64::uniform() { return static_cast<double>(next() >> 11U) * 0x1p-53; }

Exploration::Exploration(const RewardRule& rule, std::uint64_t salt)
    : rule_(rule), generator_{SplitMix64{rule.noise_seed}.next() ^ salt} {}

Exploration::Exploration(const RewardRule& rule, const Record& learning)
    : rule_(rule),
      generator_{learning.at("noise_state").unsigned_integer()},
      update_count_(learning.at("update_count").unsigned_integer()) {
  if (optional_field(learning, "eligibility") == nullptr) return;
  eligibility_ = Matrix::copy_of(view_of(learning.at("eligibility").tensor()));
  covariance_ = Matrix::copy_of(view_of(learning.at("covariance").tensor()));
  eligibility_bound_ = learning.at("eligibility_bound").number();
  covariance_bound_ = learning.at("covariance_bound").number();
  average_ = learning.at("post_average").tensor().to_doubles();
  has_average_ = learning.at("post_average_initialized").boolean();
  has_eligibility_ = learning.at("has_eligibility").boolean();
}

void Exploration::start(std::size_t pre_count, std::size_t post_count) {
  if (rule_.decorrelation) covariance_ = Matrix::square(pre_count, "decorrelation");
  eligibility_ = Matrix(pre_count, post_count);
  average_.assign(post_count, 0);
}

std::span<const double> Exploration::draw_noise() {
  noise_.resize(eligibility_.columns());
  for (double& noise : noise_) {
    // A value is drawn even for a unit that gets none. The order of draws is part of what a file means.
    const bool perturbed = generator_.uniform() < rule_.noise_probability;
    const double first = generator_.uniform();
    if (rule_.noise_distribution == RewardRule::Noise::uniform) {
      noise = rule_.noise_amplitude * ((2 * first) - 1);
    } else {
      // The Box-Muller transform.
      const double angle = 2 * std::numbers::pi * generator_.uniform();
      noise = rule_.noise_amplitude * std::sqrt(-2 * std::log(1 - first)) * std::cos(angle);
    }
    if (!perturbed) noise = 0;
  }
  return noise_;
}

/// For `high_pass`, this also moves the running average on.
std::vector<double> Exploration::post_signal(std::span<const double> potential) {
  if (rule_.post == RewardRule::Post::noise) return noise_;
  std::vector<double> signal(potential.begin(), potential.end());
  if (rule_.post == RewardRule::Post::potential) return signal;
  if (!has_average_) average_ = signal;
  has_average_ = true;
  for (std::size_t unit = 0; unit < signal.size(); ++unit) {
    signal[unit] -= average_[unit];
    average_[unit] = (rule_.post_decay * average_[unit]) + ((1 - rule_.post_decay) * potential[unit]);
  }
  if (!all_finite(average_)) throw InvalidInput("the average of the potential would not be finite");
  return signal;
}

void Exploration::record(std::span<const double> pre, std::span<const double> potential) {
  std::vector<double> pre_factor(pre.begin(), pre.end());
  std::vector<double> post_factor = post_signal(potential);
  raise_keeping_sign(pre_factor, rule_.eligibility_power);
  raise_keeping_sign(post_factor, rule_.eligibility_power);
  const double keep = rule_.update == RewardRule::Update::online ? rule_.trace_decay : 1;
  add_outer_product(keep, pre_factor, post_factor, eligibility_, eligibility_bound_);
  if (rule_.decorrelation) add_outer_product(1, pre, pre, covariance_, covariance_bound_);
  has_eligibility_ = true;
}

Matrix Exploration::weight_changes(double modulator) const {
  Matrix changes = Matrix::transpose_of(eligibility_.view());
  if (rule_.decorrelation) solve_symmetric(covariance_, *rule_.decorrelation, changes);
  double rate = rule_.learning_rate;
  if (rule_.learning_rate_decay_steps)
    rate /= 1 + (static_cast<double>(update_count_) / *rule_.learning_rate_decay_steps);
  const double scale = rate * modulator;
  for (double& change : changes.values()) change *= scale;
  // Check before clipping, which would hide an overflow.
  if (!all_finite(changes.values()))
    throw InvalidInput(
        "the change of the weights would not be finite; lower the learning_rate or the reward");
  if (const auto limit = rule_.max_update) {
    for (double& change : changes.values()) change = std::clamp(change, -*limit, *limit);
  }
  return changes;
}

void Exploration::finish_update() noexcept {
  ++update_count_;
  has_eligibility_ = false;
  if (rule_.update == RewardRule::Update::trial) clear_eligibility();
}

void Exploration::clear_eligibility() noexcept {
  std::ranges::fill(eligibility_.values(), 0);
  std::ranges::fill(covariance_.values(), 0);
  eligibility_bound_ = covariance_bound_ = 0;
  has_eligibility_ = false;
}

Record Exploration::fields() const {
  Record learning = {{"noise_state", generator_.state}, {"update_count", update_count_}};
  if (!started()) return learning;
  learning.set("eligibility", tensor_of(eligibility_)).set("covariance", tensor_of(covariance_));
  learning.set("eligibility_bound", eligibility_bound_).set("covariance_bound", covariance_bound_);
  learning.set("post_average_initialized", has_average_).set("post_average", average_);
  learning.set("has_eligibility", has_eligibility_);
  return learning;
}

Baselines::Baselines(const Record& stored) {
  const auto keys = stored.at("keys").tensor().values<std::int32_t>();
  const auto counts = stored.at("counts").tensor().values<std::uint32_t>();
  auto rewards = stored.at("rewards").tensor().values<double>();
  for (std::size_t i = 0; i < keys.size(); ++i) {
    const auto of_key = rewards.first(counts[i]);
    history_[keys[i]].assign(of_key.begin(), of_key.end());
    rewards = rewards.subspan(counts[i]);
  }
}

double Baselines::expected(const RewardRule& rule, std::int32_t key, double reward) const {
  if (rule.baseline == RewardRule::Baseline::none) return 0;
  const auto found = history_.find(key);
  if (found == history_.end()) return reward;
  // Dividing each value first keeps the sum from overflowing.
  double mean = 0;
  for (const double value : found->second) mean += value / static_cast<double>(found->second.size());
  return mean;
}

void Baselines::add(const RewardRule& rule, std::int32_t key, double reward) {
  if (rule.baseline == RewardRule::Baseline::ema) {
    const double past = expected(rule, key, reward);
    history_[key].assign(1, (rule.baseline_decay * past) + ((1 - rule.baseline_decay) * reward));
  } else if (rule.baseline == RewardRule::Baseline::window) {
    std::deque<double>& rewards = history_[key];
    rewards.push_back(reward);
    if (rewards.size() > rule.baseline_window) rewards.pop_front();
  }
}

Record Baselines::fields() const {
  std::vector<std::int32_t> keys;
  std::vector<std::uint32_t> counts;
  std::vector<double> rewards;
  for (const auto& [key, values] : history_) {
    keys.push_back(key);
    counts.push_back(static_cast<std::uint32_t>(values.size()));
    rewards.insert(rewards.end(), values.begin(), values.end());
  }
  return {{"keys", keys}, {"counts", counts}, {"rewards", rewards}};
}

RewardLearner::RewardLearner(const Record& part)
    : exploration(stored_rule(part), part.at("learning").record()),
      baselines(part.at("learning").record().at("baselines").record()) {}

}  // namespace modelkeep::reservoir
