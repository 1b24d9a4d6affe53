#include "models/reservoir/reward_rule.h"

#include "models/reservoir/choices.h"
#include "models/reservoir/validate.h"

namespace modelkeep {

RewardRule RewardRule::legenstein2010(double learning_rate) {
  return {.learning_rate = learning_rate, .post_decay = 0.8};
}

RewardRule RewardRule::hoerzer2014(double learning_rate) {
  return {.learning_rate = learning_rate, .noise_amplitude = 0.2, .modulator = Modulator::heaviside};
}

RewardRule RewardRule::miconi2017(double learning_rate) {
  return {.learning_rate = learning_rate,
          .noise_amplitude = 0.5,
          .noise_probability = 0.003,
          .post_decay = 0.05,
          .eligibility_power = 3,
          .update = Update::trial,
          .baseline_decay = 0.33,
          .max_update = 1e-4};
}

RewardRule RewardRule::burms2015(double learning_rate) {
  return {.learning_rate = learning_rate,
          .noise_distribution = Noise::gaussian,
          .noise_amplitude = 0.05,
          .post = Post::noise,
          .update = Update::trial,
          .baseline = Baseline::window,
          .decorrelation = 1};
}

namespace reservoir {

RewardRule read_rule(Fields& fields) {
  constexpr Range zero_to_below_one = {.low = 0, .high = 1, .open_high = true};
  constexpr std::size_t max_baseline_window = 1'000'000;
  const auto positive_if_set = [&](std::string_view name) {
    return fields.has(name) ? std::optional(fields.number(name, Range::above(0))) : std::nullopt;
  };
  const RewardRule rule = {
      .learning_rate = fields.number("learning_rate", Range::above(0)),
      .noise_distribution = read_choice(fields, "noise_distribution", noise_distributions),
      .noise_amplitude = fields.number("noise_amplitude", Range::at_least(0)),
      .noise_probability = fields.number("noise_probability", above_zero_to_one),
      .noise_seed = static_cast<std::uint32_t>(fields.count("noise_seed", 0, max_seed)),
      .post = read_choice(fields, "post", post_signals),
      .post_decay = fields.number("post_decay", zero_to_below_one),
      .eligibility_power = fields.number("eligibility_power", Range::above(0)),
      .update = read_choice(fields, "update", update_times),
      .trace_decay = fields.number("trace_decay", zero_to_one),
      .modulator = read_choice(fields, "modulator", modulators),
      .baseline = read_choice(fields, "baseline", baseline_kinds),
      .baseline_decay = fields.number("baseline_decay", zero_to_below_one),
      .baseline_window = fields.count("baseline_window", 1, max_baseline_window),
      .learning_rate_decay_steps = positive_if_set("learning_rate_decay_steps"),
      .max_update = positive_if_set("max_update"),
      .decorrelation = positive_if_set("decorrelation")};
  const bool by_trial = rule.update == RewardRule::Update::trial;
  if (by_trial && rule.trace_decay != 0) fields.refuse("trace_decay", "0 with trial updates");
  if (rule.decorrelation && (!by_trial || rule.eligibility_power != 1))
    fields.fail("decorrelation", "it needs trial updates and an eligibility_power of 1");
  return rule;
}

Record rule_fields(const RewardRule& rule) {
  Record fields = {{"learning_rate", rule.learning_rate},
                   {"noise_distribution", name_of(rule.noise_distribution, noise_distributions)},
                   {"noise_amplitude", rule.noise_amplitude},
                   {"noise_probability", rule.noise_probability},
                   {"noise_seed", rule.noise_seed},
                   {"post", name_of(rule.post, post_signals)},
                   {"post_decay", rule.post_decay},
                   {"eligibility_power", rule.eligibility_power},
                   {"update", name_of(rule.update, update_times)},
                   {"trace_decay", rule.trace_decay},
                   {"modulator", name_of(rule.modulator, modulators)},
                   {"baseline", name_of(rule.baseline, baseline_kinds)},
                   {"baseline_decay", rule.baseline_decay},
                   {"baseline_window", stored_count(rule.baseline_window)}};
  if (rule.learning_rate_decay_steps)
    fields.set("learning_rate_decay_steps", *rule.learning_rate_decay_steps);
  if (rule.max_update) fields.set("max_update", *rule.max_update);
  if (rule.decorrelation) fields.set("decorrelation", *rule.decorrelation);
  return fields;
}

}  // namespace reservoir
}  // namespace modelkeep
