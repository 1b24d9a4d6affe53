#include <gtest/gtest.h>

#include <limits>

#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/series.h"

namespace modelkeep::testing {
namespace {

using Solver = Esn::RidgeSolver;
constexpr auto directional = Esn::Forgetting::directional;
constexpr auto rank_k = Esn::RlsSolver::rank_k_update;
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Esn::RandomSparse small(std::uint32_t seed) {
  return {.n_neurons = 8, .sparsity = 0.5, .leak_rate = 0.5, .include_bias = true, .seed = seed};
}

Esn fitted(Esn esn, std::size_t rows, std::size_t washout = 0, std::size_t columns = 1) {
  esn.fit(sines(rows, 0, columns), slice(sines(rows + 1, 0, columns), 1, rows + 1), washout);
  return esn;
}

Value field(const Esn& esn, std::string_view path) { return value_at(esn.model().fields(), path); }
std::vector<double> numbers(const Esn& esn, std::string_view path) {
  return field(esn, path).tensor().to_doubles();
}

/// Expects an error that holds `words` and leaves every field as it was.
template <class Action>
void expect_refusal(Esn& esn, std::string_view words, const Action& action) {
  const Record before = esn.model().fields();
  const std::string error = error_of(action);
  EXPECT_NE(error.find(words), std::string::npos) << error;
  EXPECT_EQ(esn.model().fields(), before) << error;
}

TEST(EsnTraining, GivesRclibsKnownAnswers) {
  Esn::RandomSparse dense = small(5);
  dense.spectral_radius_method = Esn::RadiusMethod::dense;
  Esn::RandomSparse scaled_bias = small(6);
  scaled_bias.bias_scaling = 0.25;
  const Esn::RandomSparse second = {8, 0.8, 0.4, 0.7, 0.5, false, 2};
  const Esn::Ridge ridge = {.alpha = 1e-3};
  const std::pair<Esn, std::vector<double>> cases[] = {
      {fitted(Esn({small(1), Esn::Nvar{2, 2}}, ridge), 60, 5), {0.43785918061670731, -0.7036984282153802}},
      {fitted(Esn({second, Esn::Nvar{2, 1}}, Esn::Rls{.delta = 0.5, .solver = rank_k},
                  Esn::Connection::parallel),
              40),
       {1.1052459980977039, -0.70745924673072458, -0.76201521414635676}},
      {fitted(Esn({small(3)}, Esn::Lms{.learning_rate = 0.05}), 40),
       {-0.098677693302678407, -0.59478282242384961, -0.59549972276240726}},
      {fitted(Esn({dense}, ridge), 60, 5), {0.67025554946991517, -0.70522835396295114}},
      {fitted(Esn({scaled_bias}, ridge), 60, 5), {0.85993864067055725, -0.70937453556914454}},
      {fitted(
           Esn({Esn::Nvar{2, 1}}, Esn::Rls{.lambda = 0.95, .delta = 0.5, .forgetting_method = directional}),
           40),
       {1.6837500833914281, -0.74338414093502658, -0.81801324652054597}},
  };
  for (auto [esn, known] : cases) {
    std::vector<double> found = {esn.predict_online(sines(5, 2)).to_doubles().front(),
                                 esn.predict(sines(15, 1)).to_doubles().back()};
    if (known.size() == 3) {
      esn.partial_fit(sines(2, 3), slice(sines(3, 3), 1, 3));
      found.push_back(esn.predict(sines(15, 1)).to_doubles().back());
    }
    EXPECT_TRUE(all_close(found, known, 1e-10));
  }
}

TEST(EsnDrawing, ASeedGivesRclibsValues) {
  Esn::RandomSparse settings = small(3);
  const auto drawn = [&](double radius, Esn::RadiusMethod method = {}) {
    settings.spectral_radius = radius;
    settings.spectral_radius_method = method;
    Esn esn({settings}, Esn::Lms{});
    esn.prepare(1, 1);
    return esn;
  };
  const std::vector<double> unscaled = numbers(drawn(0), "reservoirs.0.weights.values");
  EXPECT_EQ(unscaled.size(), 26);
  EXPECT_EQ(numbers(drawn(0), "reservoirs.0.bias")[0], 0.04320867374809789);
  EXPECT_EQ(numbers(drawn(0), "reservoirs.0.input_weights")[0], 0.8012429098445131);
  EXPECT_NEAR(unscaled[0] / numbers(drawn(1), "reservoirs.0.weights.values")[0], 0.98808868680466, 1e-13);
  EXPECT_NEAR(unscaled[0] / numbers(drawn(1, Esn::RadiusMethod::dense), "reservoirs.0.weights.values")[0],
              0.98810726851644, 1e-13);

  const Esn ours({Esn::RandomSparse{8, 0, 0.2, 0.5, 0.8, true, 7}, Esn::Nvar{3, 1}},
                 Esn::Ridge{.alpha = 1e-3, .solver = Solver::cholesky}, Esn::Connection::parallel);
  EXPECT_EQ(save_to_bytes(ours.model(), {.format = "rclib"}),
            read_bytes(fixture_path("rclib/v1/untrained.rclib")));
}

TEST(EsnDrawing, NamesASettingOutOfRange) {
  EXPECT_EQ(error_of([] { return Esn({Esn::Nvar{}, Esn::RandomSparse{.sparsity = 2}}, Esn::Lms{}); }),
            "reservoirs[1].sparsity: expected a number in [0, 1], found 2");
  EXPECT_EQ(error_of([] { return Esn({Esn::Nvar{}}, Esn::Rls{.lambda = nan}); }),
            "readout.lambda: expected a number in (0, 1], found nan");
  EXPECT_EQ(error_of([] { return Esn({}, Esn::Lms{}); }),
            "reservoirs: expected 1 to 10000 reservoirs, found 0");
  EXPECT_TRUE(
      numbers(Esn({Esn::RandomSparse{.sparsity = 0}}, Esn::Lms{}), "reservoirs.0.weights.values").empty());
}

TEST(EsnRidge, EverySolverAndRlsFindTheSameWeights) {
  const Esn untrained({Esn::RandomSparse{.n_neurons = 210, .include_bias = true}}, Esn::Ridge{});
  const auto weights_by = [&](const Esn::Readout& readout) {
    Esn esn = untrained;
    esn.set_readout(readout);
    return numbers(fitted(esn, 533, 20, 2), "readout.weights");
  };
  const std::vector<double> expected = weights_by(Esn::Rls{.delta = 0.1});
  EXPECT_TRUE(all_close(weights_by(Esn::Rls{.delta = 0.1, .solver = rank_k}), expected, 1e-9));
  for (const Solver solver : {Solver::automatic, Solver::cholesky, Solver::dual_cholesky,
                              Solver::conjugate_gradient, Solver::conjugate_gradient_implicit}) {
    EXPECT_TRUE(
        all_close(weights_by(Esn::Ridge{.alpha = 0.1, .solver = solver, .tolerance = 1e-14}), expected, 1e-9))
        << static_cast<int>(solver);
  }
}

TEST(EsnRidge, AutoFollowsRclibsRule) {
  const auto solver_for = [](std::size_t features, std::size_t rows) {
    const Esn esn = fitted(Esn({Esn::Nvar{.num_lags = features}}, Esn::Ridge{.alpha = 1}), rows + 3, 3);
    EXPECT_EQ(field(esn, "readout.solver").text(), "auto");
    return field(esn, "readout.effective_solver").text();
  };
  EXPECT_EQ(solver_for(100, 5), "cholesky");
  EXPECT_EQ(solver_for(101, 101), "cholesky");
  EXPECT_EQ(solver_for(101, 100), "dual_cholesky");
  EXPECT_EQ(solver_for(3999, 5), "dual_cholesky");
  EXPECT_EQ(solver_for(4000, 5), "conjugate_gradient_implicit");
}

TEST(EsnRidge, SolvesASingularSystem) {
  Esn esn({Esn::Nvar{}}, Esn::Ridge{.alpha = 0, .include_bias = false});
  esn.fit(Tensor(std::vector{1.0, 0.0, 2.0, 0.0}, {2, 2}), std::vector{3.0, 6.0});
  EXPECT_EQ(numbers(esn, "readout.weights"), (std::vector{3.0, 0.0}));
}

TEST(EsnRidge, ConjugateGradientsTakeTargetsOfAnyMagnitude) {
  for (const double scale : {1e-170, 1e160}) {
    Esn esn({Esn::Nvar{}},
            Esn::Ridge{.alpha = 0, .include_bias = false, .solver = Solver::conjugate_gradient});
    esn.fit(std::vector{1.0, 2.0}, std::vector{3 * scale, 6 * scale});
    EXPECT_NEAR(numbers(esn, "readout.weights")[0] / scale, 3, 1e-12);
  }
}

TEST(EsnSequences, EachHasItsOwnResetAndWashout) {
  Esn esn({Esn::Nvar{.num_lags = 2}}, Esn::Ridge{.alpha = 0, .include_bias = false});
  // The rows that count are (1, 0) -> 2 and (2, 1) -> 7, and only if the second sequence forgets the 5.
  const std::vector<double> x[] = {{0, 1}, {1, 2}, {5}, {1}};
  const std::vector<double> y[] = {{99, 2}, {99, 7}, {10}, {2}};
  esn.fit_sequences({{x[0], y[0]}, {x[1], y[1]}}, 1);
  EXPECT_TRUE(all_close(numbers(esn, "readout.weights"), std::vector{2.0, 3.0}, 1e-12));
  esn.fit_sequences({{x[2], y[2]}, {x[3], y[3]}});
  EXPECT_TRUE(all_close(numbers(esn, "readout.weights"), std::vector{2.0, 0.0}, 1e-12));
  expect_refusal(esn, "sequences[1]: a washout of 1 leaves none of 1 row",
                 [&] { esn.fit_sequences({{x[0], y[0]}, {x[2], y[2]}}, 1); });
}

const Esn::Readout online_readouts[] = {
    Esn::Lms{},
    Esn::Rls{},
    Esn::Rls{.solver = rank_k},
    Esn::Rls{.lambda = 0.97, .include_bias = false},
    Esn::Rls{.lambda = 0.97, .forgetting_method = directional},
};

Esn online(const Esn::Readout& readout) {
  return {{Esn::RandomSparse{.n_neurons = 21}, Esn::Nvar{2, 2}}, readout, Esn::Connection::parallel};
}

/// A batch, a single row, and a step of a control loop.
void train_on(Esn& esn, double phase) {
  esn.partial_fit(sines(7, phase, 2), sines(7, phase + 1, 3));
  esn.partial_fit(sines(1, phase + 2, 2), sines(1, phase + 3, 3));
  std::array<double, 3> output = {};
  esn.step(std::array{phase / 9, 0.5}, output);
  esn.learn(std::array{0.1, phase / 5, output[0]});
}

TEST(EsnResume, GivesTheBitsOfAnUnbrokenRunThroughEitherFile) {
  for (const Esn::Readout& readout : online_readouts) {
    for (const char* format : {"rclib", "safetensors"}) {
      Esn unbroken = online(readout);
      Esn resumed = unbroken;
      for (int round = 0; round < 4; ++round) {
        resumed = Esn(load(save_to_bytes(resumed.model(), {.format = format})));
        train_on(resumed, round);
        train_on(unbroken, round);
      }
      EXPECT_EQ(field(resumed, "readout"), field(unbroken, "readout")) << format;
      EXPECT_EQ(field(resumed, "reservoirs"), field(unbroken, "reservoirs")) << format;
    }
  }
}

TEST(EsnLearn, AfterAStepIsPartialFitOfThatRow) {
  for (const Esn::Readout& readout : online_readouts) {
    Esn by_rows = online(readout);
    Esn by_steps = by_rows;
    by_steps.prepare(1, 1);
    for (const double value : {0.2, -0.7, 0.4}) {
      std::array<double, 1> output = {};
      by_steps.step(std::array{value}, output);
      by_steps.learn(std::array{-value});
      by_rows.partial_fit(std::vector{value}, std::vector{-value});
    }
    EXPECT_EQ(by_steps.model().fields(), by_rows.model().fields());
  }
}

TEST(EsnSetReadout, FromRidgeToRlsKeepsTheWeightsAndLearnsOn) {
  Esn esn(load(fixture_path("rclib/v1/serial_ridge.rclib")));
  const Value weights = field(esn, "readout.weights");
  expect_refusal(esn, "switch it to RLS", [&] { esn.learn(std::array{1.0}); });
  expect_refusal(esn, "include_bias: it must stay true",
                 [&] { esn.set_readout(Esn::Rls{.include_bias = false}); });
  esn.set_readout(Esn::Rls{.lambda = 0.99, .delta = 4, .forgetting_method = directional});
  EXPECT_EQ(field(esn, "readout.weights"), weights);
  EXPECT_EQ(numbers(esn, "readout.P")[0], 0.25);
  esn.learn(std::array{1.0});
  EXPECT_NE(field(esn, "readout.weights"), weights);
  EXPECT_EQ(save_to_bytes(esn.model(), {.format = "rclib"}).at(8), std::byte{5});
}

TEST(EsnTraining, DropsWhatToldOfTheOldWeights) {
  Record fields = load(fixture_path("rclib/v1/lms.rclib")).fields();
  Esn esn(Model("esn", fields.set("probes", Record()).set("targets", std::vector<std::string>{"y"})));
  (void)esn.predict(sines(3, 0));
  EXPECT_TRUE(esn.model().fields().contains("probes"));
  esn.learn(std::array{1.0});
  EXPECT_FALSE(esn.model().fields().contains("probes"));
  EXPECT_TRUE(esn.model().fields().contains("targets"));
  esn.fit(sines(3, 0), sines(3, 0, 2));
  EXPECT_FALSE(esn.model().fields().contains("targets"));
}

TEST(EsnTraining, KeepsTheHorizonAndItsWarning) {
  Record fields = fitted(Esn({small(1)}, Esn::Rls{}), 30).model().fields();
  const Record training{{"horizon", 12}, {"author", "someone"}};
  Esn esn(Model("esn", fields.set("training", training)));
  esn.partial_fit(sines(3, 0), sines(3, 12));
  EXPECT_EQ(field(esn, "training"), Value(training));
  std::string warning;
  (void)esn.predict_generative(sines(1, 0), 2,
                               {.on_warning = [&](std::string_view text) { warning = text; }});
  EXPECT_TRUE(warning.ends_with("a horizon of 12")) << warning;
}

TEST(EsnRefusals, BadDataChangesNothing) {
  for (const Esn::Readout& readout : online_readouts) {
    Esn esn = online(readout);
    const std::vector<double> good = {1, 2, 3};
    const std::vector<double> huge = {1, 2, 1e200};
    for (int trained = 0; trained < 2; ++trained) {
      expect_refusal(esn, "missing value", [&] { esn.fit(std::vector{1.0, nan, 3.0}, good); });
      expect_refusal(esn, "targets[2, 0]", [&] { esn.partial_fit(good, std::vector{1.0, 2.0, nan}); });
      expect_refusal(esn, "not finite after row 2", [&] { esn.partial_fit(huge, good); });
      expect_refusal(esn, "not finite", [&] { esn.partial_fit(std::vector{1e200}, std::vector{1.0}); });
      expect_refusal(esn, "infinite",
                     [&] { esn.partial_fit(std::vector{1.0, 1e150}, std::vector{1.0, 1e300}); });
      expect_refusal(esn, "expected 3 target rows, found 2", [&] { esn.fit(good, std::vector{1.0, 2.0}); });
      expect_refusal(esn, "no rows", [&] { esn.fit(TensorView(), TensorView()); });
      esn.partial_fit(good, good);
    }
    expect_refusal(esn, "expected 1 target column, found 2", [&] { esn.partial_fit(good, sines(3, 0, 2)); });
    expect_refusal(esn, "target that is not finite", [&] { esn.learn(std::array{nan}); });
    (void)esn.predict_online(std::vector{nan});
    expect_refusal(esn, "state that is not finite", [&] { esn.learn(std::array{1.0}); });
  }
}

TEST(EsnRefusals, IdleRlsStopsBeforeItOverflows) {
  const auto idle = [](Esn& esn) {
    std::array<double, 1> output = {};
    esn.step(std::array{0.0}, output);
    for (int step = 0; step < 8000; ++step) esn.learn(std::array{0.5});
  };
  Esn esn({Esn::RandomSparse{.n_neurons = 20}}, Esn::Rls{.lambda = 0.9});
  esn.prepare(1, 1);
  error_of<InvalidInput>([&] { idle(esn); });
  expect_refusal(esn, "would make P infinite", [&] { esn.learn(std::array{0.5}); });
  for (const double entry : numbers(esn, "readout.P")) ASSERT_TRUE(std::isfinite(entry));
  EXPECT_GT(numbers(esn, "readout.P")[0], 1e300);

  esn.set_readout(Esn::Rls{.lambda = 0.9, .forgetting_method = directional});
  idle(esn);
  EXPECT_EQ(numbers(esn, "readout.P")[0], 1);
}

TEST(EsnRefusals, ASolverThatFailsChangesNothing) {
  for (const Solver solver : {Solver::conjugate_gradient, Solver::conjugate_gradient_implicit}) {
    Esn esn({Esn::RandomSparse{.n_neurons = 60}},
            Esn::Ridge{.alpha = 0, .solver = solver, .tolerance = 1e-300});
    expect_refusal(esn, "did not converge", [&] { esn.fit(sines(200, 0), sines(200, 1)); });
  }
  Esn esn({Esn::Nvar{}}, Esn::Ridge{});
  expect_refusal(esn, "overflow", [&] { esn.fit(std::vector{1e200, 1.0}, std::vector{1.0, 1.0}); });
}

TEST(EsnRefusals, ARewardModulatedReadoutTakesNoTargets) {
  Esn esn(load(fixture_path("rclib/v4/reward_readout.rclib")));
  expect_refusal(esn, "reward-modulated learning", [&] { esn.fit(sines(3, 0), sines(3, 0, 2)); });
  expect_refusal(esn, "reward-modulated learning", [&] { esn.partial_fit(sines(3, 0), sines(3, 0, 2)); });
  expect_refusal(esn, "reward-modulated learning", [&] { esn.learn(std::array{1.0, 1.0}); });
}

}  // namespace
}  // namespace modelkeep::testing
