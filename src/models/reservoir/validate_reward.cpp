#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "models/reservoir/reward_rule.h"
#include "models/reservoir/validate.h"

namespace modelkeep::reservoir {
namespace {

/// Validates a tensor of finite values, and returns the largest magnitude among them.
double checked_magnitude(Fields& fields, std::string_view name, const Shape& shape) {
  double largest = 0;
  for (const double value : fields.tensor(name, DType::f64, shape).values<double>()) {
    if (!std::isfinite(value)) fields.fail(name, expected_found("finite numbers", value_text(value)));
    largest = std::max(largest, std::abs(value));
  }
  return largest;
}

void validate_traces(Fields& learning, const Shape& weights, bool decorrelates) {
  const std::size_t side = decorrelates ? weights[0] : 0;
  learning.number("eligibility_bound", Range::at_least(checked_magnitude(learning, "eligibility", weights)));
  learning.number("covariance_bound",
                  Range::at_least(checked_magnitude(learning, "covariance", {side, side})));
  learning.flag("post_average_initialized");
  checked_magnitude(learning, "post_average", {weights[1]});
  learning.flag("has_eligibility");
}

void validate_baselines(Fields& baselines, const RewardRule& rule) {
  const auto keys = baselines.tensor("keys", DType::i32, {any_extent}).values<std::int32_t>();
  const auto counts = baselines.tensor("counts", DType::u32, {keys.size()}).values<std::uint32_t>();
  if (rule.baseline == RewardRule::Baseline::none && !keys.empty())
    baselines.refuse("keys", "no keys, as the rule has no baseline");

  std::vector<std::int32_t> sorted(keys.begin(), keys.end());
  std::ranges::sort(sorted);
  if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
    baselines.fail("keys", expected_found("distinct keys", fmt::format("{} twice", *twice)));
  }
  const std::size_t max_count = rule.baseline == RewardRule::Baseline::window ? rule.baseline_window : 1;
  for (const std::uint32_t count : counts) {
    if (count == 0 || count > max_count) {
      baselines.fail("counts", expected_found(fmt::format("1 to {} rewards for a key", max_count),
                                              std::to_string(count)));
    }
  }
  checked_magnitude(baselines, "rewards", {std::accumulate(counts.begin(), counts.end(), std::size_t{0})});
}

}  // namespace

void validate_reward_learning(Fields& part, const Shape* weights) {
  const RewardRule rule = read_rule(part.record("rule"));
  Fields& learning = part.record("learning");
  learning.count("noise_state");
  learning.count("update_count");
  if (weights != nullptr) {
    validate_traces(learning, *weights, rule.decorrelation.has_value());
  } else if (learning.has("eligibility")) {
    part.refuse("weights", "a matrix to go with the eligibility");
  }
  validate_baselines(learning.record("baselines"), rule);
}

}  // namespace modelkeep::reservoir
