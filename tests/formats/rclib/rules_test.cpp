#include <gtest/gtest.h>

#include <bit>
#include <cstring>
#include <limits>

#include "core/numbers.h"
#include "core/text.h"
#include "modelkeep/esn.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/paths.h"
#include "support/series.h"

namespace modelkeep::testing {
namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

Bytes fixture(const std::string& name) { return read_bytes(fixture_path("rclib/" + name + ".rclib")); }
Bytes as_rclib(const Model& model, const std::string& version = "") {
  return save_to_bytes(model, {.format = "rclib", .version = version});
}
int version_of(const Bytes& bytes) { return static_cast<int>(bytes.at(8)); }
Model changed(const std::string& name, std::string_view path, const Value& value) {
  return {"esn", with_value(load(fixture(name)).fields(), path, value).record()};
}
Tensor zeros(std::size_t rows, std::size_t columns) {
  return {std::vector<double>(rows * columns), {rows, columns}};
}
Tensor ints(std::vector<std::int32_t> values) { return Tensor(std::move(values)); }

template <class T>
std::string error_with(const std::string& name, std::size_t offset, T value) {
  Bytes bytes = fixture(name);
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return error_of([&] { return load(bytes); });
}

TEST(RclibWriter, LaysOutTheSmallestModelAsDocumented) {
  using namespace std::string_view_literals;
  const Esn esn({Esn::Nvar{.num_lags = 2}}, Esn::Lms{.learning_rate = 0.5});
  EXPECT_EQ(text_of(as_rclib(esn.model())),
            "RCLIBMDL\1\0\0\0\0\1\0\0\0\15\0\0\0NvarReservoir\2\0\0\0\1\0\0\0\0"
            "\12\0\0\0LmsReadout\0\0\0\0\0\0\xe0\x3f\1\0"sv);
}

TEST(RclibWriter, TakesTheLowestVersionThatHoldsAModelAndRefusesLowerOnes) {
  const struct {
    const char* fixture;
    int lowest;
    const char* refusal;
  } cases[] = {
      {"v5/serial_ridge", 1, ""},
      {"v2/dense_radius", 2,
       "reservoirs[0].spectral_radius_method: rclib version 1 cannot hold \"dense\"; that needs version 2 or "
       "later"},
      {"v3/bias_scaling", 3, "reservoirs[0].bias_scaling: rclib version 2 cannot hold 0.25"},
      {"v4/reward_reservoir", 4, "reservoirs[0].type: rclib version 3 cannot hold \"reward_modulated\""},
      {"v5/reward_decorrelated", 4, "readout.type: rclib version 3 cannot hold \"reward_modulated\""},
      {"v5/directional_rls", 5, "readout.forgetting_method: rclib version 4 cannot hold \"directional\""},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.fixture);
    const Model model = changed(test.fixture, "origin", {});
    EXPECT_EQ(version_of(as_rclib(model)), test.lowest);
    if (test.lowest == 1) continue;
    const auto error =
        error_of<UnsupportedFormat>([&] { return as_rclib(model, std::to_string(test.lowest - 1)); });
    EXPECT_TRUE(error.starts_with(test.refusal)) << error;
  }
  const Model bare = changed("v1/lms", "readout", {});
  EXPECT_EQ(version_of(as_rclib(bare)), 4);
  EXPECT_EQ(error_of([&] { return as_rclib(bare, "3"); }),
            "readout: rclib version 3 cannot hold a model without one; that needs version 4 or later");
  EXPECT_EQ(error_of([&] { return as_rclib(bare, "6"); }),
            "expected an rclib format version from 1 to 5, found \"6\"");
}

TEST(RclibWriter, ConvertsBetweenVersionsToTheIndependentWritersBytes) {
  for (const char* from : {"v2", "v4", "v5"}) {
    for (const std::string to : {"2", "4", "5"}) {
      EXPECT_EQ(as_rclib(load(fixture(from + std::string("/parallel_rls"))), to),
                fixture("v" + to + "/parallel_rls"));
    }
  }
}

TEST(RclibWriter, RefusesWhatOnlyOtherLibrariesHave) {
  EXPECT_EQ(error_of<UnsupportedFormat>(
                [] { return as_rclib(changed("v1/lms", "reservoirs.0.activation", "relu")); }),
            "reservoirs[0].activation: rclib has only tanh, not relu");
  const Model per_neuron = changed("v1/lms", "reservoirs.0.leak_rate", std::vector<double>(8, 0.5));
  EXPECT_EQ(error_of<UnsupportedFormat>([&] { return as_rclib(per_neuron); }),
            "reservoirs[0].leak_rate: rclib has one rate for all neurons");
}

TEST(RclibWriter, HoldsWeightsThatCameWithNoRecipe) {
  Record layer = value_at(load(fixture("v1/lms")).fields(), "reservoirs.0").record();
  for (const char* name : {"spectral_radius", "sparsity", "input_scaling", "include_bias", "seed",
                           "spectral_radius_method", "bias_scaling"}) {
    layer.erase(name);
  }
  const Model imported = changed("v1/lms", "reservoirs.0", layer);
  EXPECT_EQ(load(as_rclib(imported)).predict(sines(9, 0)), load(fixture("v1/lms")).predict(sines(9, 0)));
}

TEST(RclibReader, KeepsEveryBitOfAWeightAndTheOrderOfLists) {
  const std::vector<double> odd = {
      std::bit_cast<double>(0x7FF0'0000'0000'0123ULL), -0.0, infinity, nan, 0, 1, 2, 3};
  const std::pair<const char*, Value> changes[] = {
      {"reservoirs.0.bias", odd},
      {"reservoirs.0.input_weights", Tensor(odd, {1, 8})},
      {"reservoirs.0.plastic_presynaptic", ints({5, 1})},
      {"reservoirs.0.plastic_postsynaptic", ints({})},
      {"reservoirs.0.learning.baselines.keys", ints({7, -2, 0})}};
  for (const auto& [path, value] : changes) {
    EXPECT_EQ(value_at(load(as_rclib(changed("v4/reward_reservoir", path, value))).fields(), path), value)
        << path;
  }
}

TEST(RclibReader, GivesOlderFilesTheSettingsThatTheyImply) {
  const Model model = load(fixture("v1/parallel_rls"));
  EXPECT_EQ(value_at(model.fields(), "reservoirs.0.spectral_radius_method").text(), "power_iteration");
  EXPECT_EQ(value_at(model.fields(), "reservoirs.0.bias_scaling").number(), 1);
  EXPECT_EQ(value_at(model.fields(), "readout.forgetting_method").text(), "exponential");
}

TEST(RclibReader, NamesTheByteAndTheFieldOfDamage) {
  using Byte = std::uint8_t;
  const std::string lms = "v1/lms";
  EXPECT_EQ(error_with(lms, 8, 6),
            "byte 8: version: this is rclib format version 6, newer than the 5 that this release of "
            "modelkeep reads");
  EXPECT_EQ(error_with(lms, 8, 0), "byte 8: version: expected 1 to 5, found 0");
  EXPECT_EQ(error_with(lms, 12, Byte{2}), "byte 12: connection: expected a code from 0 to 1, found 2");
  EXPECT_EQ(error_with(lms, 13, 0), "byte 13: reservoirs: expected a count from 1 to 10000, found 0");
  EXPECT_EQ(error_with(lms, 17, 65), "byte 17: reservoirs[0].type: expected a length from 0 to 64, found 65");
  EXPECT_EQ(error_with(lms, 46, nan),
            "byte 46: reservoirs[0].spectral_radius: expected a finite number >= 0, found nan");
  EXPECT_EQ(error_with(lms, 78, Byte{7}), "byte 78: reservoirs[0].include_bias: expected 0 or 1, found 7");
  EXPECT_EQ(error_with(lms, 91, 9), "byte 91: reservoirs[0].weights: expected a column count of 8, found 9");
  EXPECT_EQ(error_with(lms, 99, std::int64_t{-1}),
            "byte 99: reservoirs[0].weights: expected a count of entries from 0 to 2147483647, found -1");
  EXPECT_NE(error_with(lms, 99, 2'000'000'000).find("weights.sources: the file is cut off"),
            std::string::npos);
  EXPECT_EQ(error_with("v4/no_readout", 8, 3),
            "byte 17: reservoirs[0].type: expected RandomSparseReservoir or NvarReservoir in version 3, "
            "found \"RewardModulatedReservoir\"");
  EXPECT_NE(error_with("v1/nvar_cubic", 43, 3).find("past_inputs: expected a column count of 3, found 2"),
            std::string::npos);

  Bytes longer = fixture(lms);
  longer.push_back({});
  EXPECT_TRUE(error_of<CorruptFile>([&] {
                return load(longer);
              }).ends_with("expected the end of the file, found 1 more byte"));
}

// Loading and saving both go through a Model, so what it refuses neither can do.
TEST(EsnFields, EachRuleIsEnforcedByName) {
  const std::string sparse = "v5/serial_ridge";
  const std::string rls = "v5/parallel_rls";
  const std::string reward = "v4/reward_reservoir";
  const std::string decorrelated = "v5/reward_decorrelated";
  const struct {
    std::string fixture;
    std::string path;
    Value value;
    std::string blamed = {};
  } cases[] = {
      {sparse, "reservoirs", List{}},
      {sparse, "reservoirs.0.n_neurons", 0},
      {sparse, "reservoirs.0.spectral_radius", -1.0},
      {sparse, "reservoirs.0.sparsity", 1.5},
      {sparse, "reservoirs.0.leak_rate", 0.0},
      {sparse, "reservoirs.0.leak_rate", std::vector<double>(8, nan)},
      {sparse, "reservoirs.0.input_scaling", infinity},
      {sparse, "reservoirs.0.bias_scaling", -0.5},
      {sparse, "reservoirs.0.seed", std::int64_t{1} << 32},
      {sparse, "reservoirs.0.weights.offsets", ints({1, 1, 1, 1, 1, 1, 1, 1, 1})},
      {sparse, "reservoirs.0.weights.offsets", ints({0, 0, 0, 0, 0, 0, 0, 0, 1})},
      {sparse, "reservoirs.0.weights",
       Record{{"offsets", ints({0, 9, 1, 1, 1, 1, 1, 1, 1})},
              {"sources", ints({0})},
              {"values", std::vector{1.0}}},
       "offsets"},
      {sparse, "reservoirs.0.weights",
       Record{{"offsets", ints({0, 2, 2, 2, 2, 2, 2, 2, 2})},
              {"sources", ints({3, 3})},
              {"values", std::vector{1.0, 1.0}}},
       "sources"},
      {sparse, "reservoirs.0.weights",
       Record{{"offsets", ints({0, 1, 1, 1, 1, 1, 1, 1, 1})},
              {"sources", ints({8})},
              {"values", std::vector{1.0}}},
       "sources"},
      {sparse, "reservoirs.0.bias", std::vector<double>(7)},
      {sparse, "reservoirs.0.state", std::vector<double>(9)},
      {sparse, "reservoirs.0.input_weights", zeros(0, 8)},
      {sparse, "reservoirs.1.num_lags", 0},
      {sparse, "reservoirs.1.polynomial_order", 33},
      {sparse, "reservoirs.1.polynomial_order", 32, "num_lags"},
      {sparse, "reservoirs.1.state", std::vector<double>(3)},
      {sparse, "reservoirs.1.past_inputs", zeros(3, 8)},
      {sparse, "reservoirs.1", Record{{"type", "nvar"}, {"num_lags", 125'001}, {"polynomial_order", 1}},
       "num_lags"},
      {sparse, "connection", "parallel", "past_inputs"},
      {rls, "connection", "serial", "past_inputs"},
      {sparse, "readout.weights", zeros(152, 1)},
      {sparse, "readout.weights", zeros(153, 0)},
      {sparse, "readout.include_bias", false, "weights"},
      {sparse, "readout.alpha", -1e-9},
      {sparse, "readout.tolerance", 0.0},
      {sparse, "readout.solver", "dual_cholesky", "effective_solver"},
      {rls, "readout.lambda", 1.01},
      {rls, "readout.delta", 0.0},
      {rls, "readout.P", zeros(11, 10)},
      {"v1/lms", "readout.learning_rate", 0.0},
      {reward, "reservoirs.0.potential", std::vector<double>(7)},
      {reward, "reservoirs.0.plastic_presynaptic", ints({1, 1})},
      {reward, "reservoirs.0.plastic_postsynaptic", ints({-1})},
      {reward, "reservoirs.0.rule.learning_rate", 0.0},
      {reward, "reservoirs.0.rule.eligibility_power", 0.0},
      {reward, "reservoirs.0.rule.noise_amplitude", -1.0},
      {reward, "reservoirs.0.rule.noise_probability", 0.0},
      {reward, "reservoirs.0.rule.post_decay", 1.0},
      {reward, "reservoirs.0.rule.baseline_decay", 1.0},
      {reward, "reservoirs.0.rule.trace_decay", 0.5},
      {reward, "reservoirs.0.rule.baseline_window", 1'000'001},
      {reward, "reservoirs.0.rule.max_update", 0.0},
      {reward, "reservoirs.0.rule.decorrelation", 1.0},
      {reward, "reservoirs.0.rule.baseline", "none", "keys"},
      {reward, "reservoirs.0.rule.baseline", "ema", "counts"},
      {reward, "reservoirs.0.rule.baseline_window", 1, "counts"},
      {reward, "reservoirs.0.learning.eligibility", {}},
      {reward, "reservoirs.0.learning.eligibility", zeros(8, 7)},
      {reward, "reservoirs.0.learning.eligibility_bound", -1e-300},
      {reward, "reservoirs.0.learning.covariance", zeros(8, 8)},
      {reward, "reservoirs.0.learning.post_average", std::vector<double>(8, nan)},
      {reward, "reservoirs.0.learning.baselines.keys", ints({1, 2, 1})},
      {reward, "reservoirs.0.learning.baselines.rewards", std::vector<double>(6, infinity)},
      {decorrelated, "readout.n_outputs", 2, "weights"},
      {decorrelated, "readout.weights", {}},
      {decorrelated, "readout.learning.covariance", zeros(0, 0)},
      {decorrelated, "readout.learning.covariance_bound", 0.0},
      {decorrelated, "readout.learning.eligibility_bound", 0.0},
  };
  for (const auto& test : cases) {
    SCOPED_TRACE(test.path);
    const std::string blamed = test.blamed.empty() ? test.path.substr(test.path.rfind('.') + 1) : test.blamed;
    const std::string error =
        error_of<InvalidInput>([&] { return changed(test.fixture, test.path, test.value); });
    EXPECT_TRUE(error.substr(0, error.find(':')).ends_with(blamed)) << error;
  }
}

}  // namespace
}  // namespace modelkeep::testing
