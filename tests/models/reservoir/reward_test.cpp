#include <gtest/gtest.h>

#include <limits>
#include <map>

#include "modelkeep/diff.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/series.h"

namespace modelkeep::testing {
namespace {

/// One of the four reward-modulated models among rclib's own fixtures, and the answers that rclib recorded
/// for it in tests/data/serialization/v5/reward_*.expected.txt of github.com/hrshtst/rclib.
struct RewardCase {
  Esn esn;
  std::size_t width;
  int trials;
  int keys;
  int last_key;
  std::vector<double> exploring;
  std::vector<double> noise_free;
};

Esn::RandomSparse eight_neurons(std::uint32_t seed, double leak_rate = 0.5) {
  return {.n_neurons = 8, .sparsity = 0.5, .leak_rate = leak_rate, .include_bias = true, .seed = seed};
}

RewardCase online_readout_case() {
  RewardRule rule = RewardRule::hoerzer2014(0.05);
  rule.noise_amplitude = 0.1;
  rule.noise_seed = 11;
  rule.learning_rate_decay_steps = 20;
  return {Esn({eight_neurons(7)}, Esn::RewardReadout{.n_outputs = 2, .rule = rule}),
          1,
          4,
          2,
          1,
          {-0.059063469627226764, -0.061489097200809695, 0.025519029259870173, 0.030231064522744128,
           0.070026998894273412, -0.10047091339757334, 0.041769935901756289, -0.001433762946051154},
          {-0.016750015835626672, -0.0053177944048953393, -0.017085078510168827, -0.0054277714082386361,
           -0.01719135984974238, -0.0054635558671241495, -0.017018110994907777, -0.0054086996824217965,
           -0.016487631481320139, -0.0052380404022376861}};
}

RewardCase reservoir_under_ridge_case() {
  RewardRule rule = RewardRule::miconi2017(0.5);
  rule.noise_probability = 0.2;
  rule.noise_seed = 12;
  rule.max_update = 0.01;
  rule.baseline = RewardRule::Baseline::window;
  rule.baseline_window = 2;
  rule.baseline_decay = 0.8;
  Esn esn({Esn::RewardReservoir{eight_neurons(8, 0.4), rule, {{0, 1, 2, 3, 4, 5}}, {{7, 1, 2, 3, 5, 6}}}},
          Esn::Ridge{.alpha = 1e-3});
  esn.fit(sines(30, 0), slice(sines(31, 0), 1, 31), 5);
  return {esn,
          1,
          7,
          3,
          2,
          {0.02027730509674619, 0.61615127097228672, 0.92172464261480203, 0.7201738159360942},
          {0.69267399553705467, 0.65054335499063987, 0.54172278333656987, 0.35023203793774282,
           0.082282706916849691}};
}

RewardCase decorrelated_case() {
  RewardRule rule = RewardRule::burms2015(0.2);
  rule.noise_amplitude = 0.1;
  rule.noise_seed = 13;
  return {Esn({Esn::Nvar{}}, Esn::RewardReadout{.rule = rule, .include_bias = false}),
          3,
          4,
          1,
          0,
          {-0.13486343081792818, -0.032888706867535845, 0.072348217600779058, -0.23155414256447571},
          {-0.0021982177615678996, -0.0030891323396285099, -0.0037041039260022404, -0.0039881989404181991,
           -0.0039160400213449267}};
}

RewardCase no_readout_case() {
  RewardRule rule = RewardRule::legenstein2010(0.05);
  rule.noise_seed = 14;
  return {Esn({Esn::RewardReservoir{{6, 1.1, 0.6, 0.5, 1, true, 9}, rule}}, Esn::NoReadout{}),
          2,
          3,
          2,
          0,
          {-0.91931013139059392, 0.97074450050127359,  0.81662045369237113,  0.39643157213439695,
           -0.35386432878846208, -0.55721732445803629, -0.93466427520204154, 0.98235855679484518,
           0.70098169458563031,  0.37239085887936207,  -0.64088552075544392, -0.30903022746942704,
           -0.94994056221027723, 0.97157815187138208,  0.60508709691089024,  0.33383275713971095,
           -0.72393200444030614, -0.25039588459955592, -0.95509573269768044, 0.96143722458424141,
           0.59163551033780737,  0.46789184573610365,  -0.80001455717866976, -0.2759160795979213},
          {-0.95593021571820147, 0.95334915344862869,  0.64514405090798543,  0.5041810827014519,
           -0.80894237409930314, -0.22881353662778856, -0.95486282205270445, 0.9370632886456981,
           0.7292657079658954,   0.5581372491876101,   -0.78650139287693821, -0.31831257794260909,
           -0.95300614586004384, 0.91921776714895853,  0.81119283984674084,  0.60771815302227772,
           -0.70991084570021001, -0.46900288568935028, -0.95011760993134631, 0.90687895496692239,
           0.87552517139007813,  0.64431004491893695,  -0.54785264983645732, -0.62136960165709776,
           -0.94551538226202791, 0.90577594266389394,  0.91976029530484338,  0.66523163368286586,
           -0.27800296117239104, -0.74246705153890136}};
}

/// By the name of our own fixture of the same model.
std::map<std::string, RewardCase> reward_cases() {
  return {{"v4/reward_readout", online_readout_case()},
          {"v4/reward_reservoir", reservoir_under_ridge_case()},
          {"v5/reward_decorrelated", decorrelated_case()},
          {"v4/no_readout", no_readout_case()}};
}

Esn saved_and_loaded(const Esn& esn, const std::string& format) {
  return Esn(load(save_to_bytes(esn.model(), {.format = format})));
}

/// The trials that rclib ran before it saved its fixture. With a `format`, the network goes through a file
/// after every call.
Esn after_trials(const RewardCase& given, const std::string& format = {}) {
  Esn esn = given.esn;
  for (int trial = 0; trial < given.trials; ++trial) {
    if (!format.empty()) esn = saved_and_loaded(esn, format);
    esn.act(sines(3, 0.2 * trial, given.width));
    if (!format.empty()) esn = saved_and_loaded(esn, format);
    esn.reinforce((0.1 * trial) - 0.2, trial % given.keys);
  }
  esn.act(sines(2, 3, given.width));
  return esn;
}

Bytes as_rclib_5(const Esn& esn) { return save_to_bytes(esn.model(), {.format = "rclib", .version = "5"}); }
Value stored(const Esn& esn, std::string_view path) { return value_at(esn.model().fields(), path); }

/// Both a reservoir and the readout learn.
Esn two_learners(const RewardRule& rule = RewardRule::legenstein2010(0.05)) {
  return {{Esn::RewardReservoir{eight_neurons(1), rule}}, Esn::RewardReadout{.rule = rule}};
}

TEST(EsnReward, GivesRclibsFrozenAnswersFromSeedsAndFromFiles) {
  for (const auto& [name, given] : reward_cases()) {
    for (Esn esn : {after_trials(given), Esn(load(fixture_path("rclib/" + name + ".rclib")))}) {
      EXPECT_TRUE(all_close(esn.act(sines(4, 0.5, given.width)).to_doubles(), given.exploring, 1e-11))
          << name;
      esn.reinforce(-0.35, given.last_key);
      EXPECT_TRUE(all_close(esn.act(sines(5, 1.5, given.width), false).to_doubles(), given.noise_free, 1e-11))
          << name;
    }
  }
}

TEST(EsnReward, StoresTheStateThatTheFixturesHold) {
  for (const auto& [name, given] : reward_cases()) {
    const Model frozen = load(fixture_path("rclib/" + name + ".rclib"));
    for (const Difference& difference :
         diff(after_trials(given).model(), frozen, {.rtol = 1e-8, .atol = 1e-10}))
      ADD_FAILURE() << name << ": " << difference.field << ": " << difference.description;
    EXPECT_EQ(Esn(frozen).model().fields(), frozen.fields()) << name;
  }
}

TEST(EsnReward, ResumesBitForBitThroughEitherFormat) {
  for (auto [name, given] : reward_cases()) {
    given.trials = 60;
    const Bytes unbroken = as_rclib_5(after_trials(given));
    for (const char* format : {"rclib", "safetensors"})
      EXPECT_TRUE(as_rclib_5(after_trials(given, format)) == unbroken) << name << " through " << format;
  }
}

TEST(EsnReward, RowsMayComeSinglyOrAtOnce) {
  Esn whole = two_learners();
  Esn singly = whole;
  const Tensor inputs = sines(6, 0, 2);
  const Tensor outputs = whole.act(inputs);
  for (std::size_t row = 0; row < 6; ++row)
    EXPECT_EQ(singly.act(slice(inputs, row, row + 1)), slice(outputs, row, row + 1));
  EXPECT_EQ(singly.model().fields(), whole.model().fields());
}

TEST(EsnReward, ActingWithoutExploringIsPredicting) {
  Esn acting = after_trials(online_readout_case());
  Esn predicting = acting;
  EXPECT_EQ(acting.act(sines(4, 1), false), predicting.predict_online(sines(4, 1)));
  EXPECT_EQ(acting.model().fields(), predicting.model().fields());
}

TEST(EsnReward, ATraceOfThePotentialDecaysAsWorkedOutByHand) {
  Esn esn({Esn::Nvar{}}, Esn::Lms{.learning_rate = 0.5, .include_bias = false});
  esn.partial_fit(std::vector{1.0}, std::vector{4.0});  // The weight becomes 2.
  const RewardRule rule = {.learning_rate = 0.25,
                           .noise_amplitude = 0,
                           .post = RewardRule::Post::potential,
                           .trace_decay = 0.5,
                           .baseline = RewardRule::Baseline::none};
  esn.set_readout(Esn::RewardReadout{.rule = rule, .include_bias = false});
  EXPECT_EQ(esn.act(std::vector{1.0, 3.0}).to_doubles(), (std::vector{2.0, 6.0}));
  esn.reinforce(2);  // The eligibility is 0.5 × 1 × 2 + 3 × 6 = 19.
  EXPECT_EQ(esn.predict(std::vector{1.0}).to_doubles(), std::vector{2 + (0.25 * 2 * 19)});
}

TEST(EsnReward, AGivenBaselineOrModulatorLeavesTheStoredBaselinesAlone) {
  Esn reinforced = two_learners();
  reinforced.act(sines(3, 0));
  Esn modulated = reinforced;
  const Value before = stored(reinforced, "reservoirs.0.weights");
  reinforced.reinforce(1, 7, 0.25);
  modulated.modulate(0.75);
  EXPECT_EQ(reinforced.model().fields(), modulated.model().fields());
  EXPECT_NE(stored(reinforced, "reservoirs.0.weights"), before);
  EXPECT_EQ(stored(reinforced, "readout.learning.baselines.keys").tensor().size(), 0U);
}

TEST(EsnReward, AResetKeepsTheEligibilityAndClearingDropsIt) {
  Esn esn = two_learners();
  esn.act(sines(3, 0));
  const Value eligibility = stored(esn, "readout.learning.eligibility");
  for (const bool by_predicting : {false, true}) {
    Esn copy = esn;
    by_predicting ? (void)copy.predict(sines(1, 0)) : copy.reset();
    EXPECT_EQ(stored(copy, "readout.learning.eligibility"), eligibility);
    EXPECT_FALSE(stored(copy, "reservoirs.0.learning.post_average_initialized").boolean());
    copy.act(sines(1, 0));
    EXPECT_TRUE(stored(copy, "reservoirs.0.learning.post_average_initialized").boolean());
  }
  esn.clear_eligibility();
  EXPECT_EQ(stored(esn, "readout.learning.eligibility").tensor().to_doubles(), std::vector<double>(9));
  EXPECT_THROW(esn.reinforce(1), InvalidInput);
}

TEST(EsnReward, ARefusedCallChangesNoLearner) {
  constexpr double infinite = std::numeric_limits<double>::infinity();
  // The reservoir's update would succeed, and only the readout's overflows.
  Esn esn({Esn::RewardReservoir{eight_neurons(1), RewardRule::miconi2017(0.1)}, Esn::Nvar{}},
          Esn::RewardReadout{.rule = {.learning_rate = 1e300,
                                      .post = RewardRule::Post::noise,
                                      .eligibility_power = 2,
                                      .max_update = 1}},
          Esn::Connection::parallel);
  const auto expect_refused = [&](std::string_view words, const auto& action) {
    const Record before = esn.model().fields();
    const std::string error = error_of(action);
    EXPECT_NE(error.find(words), std::string::npos) << error;
    EXPECT_EQ(esn.model().fields(), before) << error;
  };
  expect_refused("call act or prepare", [&] { esn.predict(sines(1, 0)); });
  expect_refused("expected 1 output, found 2", [&] { esn.prepare(1, 2); });
  for (int round = 0; round < 2; ++round) {
    expect_refused("nothing to learn from", [&] { esn.reinforce(1); });
    expect_refused("row 1, column 0", [&] { esn.act(std::vector{1.0, infinite}); });
    expect_refused("eligibility would not be finite", [&] { esn.act(std::vector{1.0, 1e200}); });
    expect_refused("cancel", [&] { esn.act(sines(3, 0), true, {.should_stop = [] { return true; }}); });
    esn.act(sines(3, 0));
    expect_refused("reward: expected a finite number", [&] { esn.reinforce(infinite); });
    expect_refused("baseline: expected a finite number", [&] { esn.reinforce(1, 0, infinite); });
    expect_refused("modulator: expected a finite number", [&] { esn.modulate(infinite); });
    expect_refused("would not be finite", [&] { esn.modulate(1e100); });
    esn.reinforce(1);
  }
  expect_refused("cannot be removed", [&] { esn.set_readout(Esn::NoReadout{}); });
  expect_refused("expected 1 output, found 3", [&] { esn.set_readout(Esn::RewardReadout{.n_outputs = 3}); });
}

TEST(EsnReward, WrongSettingsAreNamed) {
  const auto refusal = [](const Esn::Reservoir& reservoir, const Esn::Readout& readout) {
    return error_of<InvalidInput>([&] { return Esn({reservoir}, readout).act(sines(1, 0, 100)); });
  };
  EXPECT_EQ(refusal(Esn::Nvar{}, Esn::RewardReadout{.rule = {.decorrelation = 1}}),
            "readout.rule.decorrelation: it needs trial updates and an eligibility_power of 1");
  EXPECT_EQ(refusal(Esn::RewardReservoir{.plastic_presynaptic = std::vector{100}}, Esn::NoReadout{}),
            "reservoirs[0].plastic_presynaptic: expected distinct indices below 100, found 100");
  EXPECT_TRUE(refusal(Esn::RewardReservoir{{.n_neurons = 8193}}, Esn::NoReadout{})
                  .starts_with("reservoirs[0].n_neurons"));
  EXPECT_TRUE(
      refusal(Esn::Nvar{}, Esn::RewardReadout{.n_outputs = 1'000'000}).starts_with("readout.n_outputs"));
  EXPECT_TRUE(
      error_of([] { Esn({Esn::Nvar{}}, Esn::Ridge{}).reinforce(1); }).starts_with("no part of this network"));
}

TEST(EsnReward, AReadoutCanChangeBackToLearningFromTargets) {
  Esn esn = after_trials(online_readout_case());
  const Value weights = stored(esn, "readout.weights");
  esn.set_readout(Esn::Rls{});
  EXPECT_EQ(stored(esn, "readout.weights"), weights);
  EXPECT_FALSE(stored(esn, "readout").record().contains("learning"));
  EXPECT_THROW(esn.clear_eligibility(), InvalidInput);
}

}  // namespace
}  // namespace modelkeep::testing
