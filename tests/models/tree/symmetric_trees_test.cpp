#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <vector>

#include "kernels/every_target.h"
#include "modelkeep/model.h"
#include "support/checks.h"

namespace modelkeep::symmetric_tests {
namespace {

using testing::error_of;

constexpr float endless = std::numeric_limits<float>::infinity();

struct Plan {
  std::size_t trees;
  std::size_t max_depth;
  std::size_t features;
  /// The number of different thresholds that a feature may have.
  std::size_t thresholds;
  std::size_t outputs;
};

/// Random trees, and the plainest way to run them.
struct RandomTrees {
  RandomTrees(const Plan& of_plan, std::mt19937& random) : plan(of_plan) {
    for (std::size_t tree = 0; tree < plan.trees; ++tree) {
      const std::size_t depth = tree % 3 == 1 ? random() % (plan.max_depth + 1) : plan.max_depth;
      depths.push_back(static_cast<std::int32_t>(depth));
      for (std::size_t level = 0; level < depth; ++level) {
        features.push_back(static_cast<std::int32_t>(random() % plan.features));
        thresholds.push_back(draw_threshold(random));
        missing_left.push_back(random() % 8 != 0);
      }
      for (std::size_t i = 0; i < plan.outputs << depth; ++i)
        leaves.push_back(std::normal_distribution()(random));
    }
  }

  float draw_threshold(std::mt19937& random) const {
    if (random() % 50 == 0) return std::array{endless, -endless, -0.0F}[random() % 3];
    return (static_cast<float>(random() % plan.thresholds) - 3) / 7;
  }

  /// Most lie on a threshold, or so close that they round to it.
  double draw_value(std::mt19937& random) const {
    const double on = draw_threshold(random);
    return std::array{
        on, on, std::nextafter(on, 1e300), on + 0.01, on - 0.01, std::nan(""), 1e300}[random() % 7];
  }

  [[nodiscard]] Record fields() const {
    return {{"feature_count", plan.features},
            {"aggregation", "sum"},
            {"depths", depths},
            {"level_features", features},
            {"level_thresholds", thresholds},
            {"level_missing_left", missing_left},
            {"leaf_values", Tensor(leaves, {leaves.size() / plan.outputs, plan.outputs})}};
  }

  [[nodiscard]] std::vector<double> sums(const std::vector<double>& rows, std::size_t trees) const {
    std::vector<double> all(rows.size() / plan.features * plan.outputs);
    for (std::size_t row = 0; row < rows.size() / plan.features; ++row) {
      std::size_t level = 0;
      const double* values = leaves.data();
      for (std::size_t tree = 0; tree < trees; values += plan.outputs << depths[tree++]) {
        std::size_t leaf = 0;
        for (int bit = 0; bit < depths[tree]; ++bit, ++level) {
          const auto x =
              static_cast<float>(rows[(row * plan.features) + static_cast<std::size_t>(features[level])]);
          if (std::isnan(x) ? !missing_left[level] : x > thresholds[level]) leaf |= std::size_t{1} << bit;
        }
        for (std::size_t i = 0; i < plan.outputs; ++i)
          all[(row * plan.outputs) + i] += values[(leaf * plan.outputs) + i];
      }
    }
    return all;
  }

  Plan plan;
  std::vector<std::int32_t> depths;
  std::vector<std::int32_t> features;
  std::vector<float> thresholds;
  std::vector<bool> missing_left;
  std::vector<double> leaves;
};

// Between them the plans pass each limit of the kernel: a byte of thresholds, a byte of levels, a page and a
// byte of columns, a tile of trees, and each width of leaf.
TEST(SymmetricTrees, GiveTheSameBitsAsAPlainLoopOnEveryPath) {
  std::mt19937 random(1);
  for (const Plan& plan :
       {Plan{3, 0, 1, 1, 1}, Plan{70, 6, 5, 6, 1}, Plan{400, 3, 1, 700, 1}, Plan{130, 5, 25, 90, 2},
        Plan{9, 8, 3, 20, 3}, Plan{3, 11, 4, 30, 1}, Plan{2, 9, 4, 30, 4}, Plan{40, 2, 2, 9, 9},
        Plan{60, 4, 200, 3, 1}, Plan{150, 4, 400, 3, 1}, Plan{1, 16, 20, 5, 1}}) {
    const RandomTrees trees(plan, random);
    const Model model("tree_regressor", trees.fields());
    for (const std::size_t count : {1U, 3U, 9U, 64U, 139U}) {
      SCOPED_TRACE(std::to_string(plan.trees) + " trees, " + std::to_string(count) + " rows");
      std::vector<double> rows(count * plan.features);
      for (double& value : rows) value = trees.draw_value(random);
      const std::vector<float> narrow(rows.begin(), rows.end());
      const std::vector<double> expected = trees.sums(rows, plan.trees);
      testing::on_every_target([&] {
        EXPECT_EQ(model.predict(TensorView(rows, {count, plan.features})).to_doubles(), expected);
        EXPECT_EQ(model.predict(TensorView(narrow, {count, plan.features})).to_doubles(), expected);
      });
    }
  }
}

TEST(SymmetricTrees, UseOnlyTheRoundsAskedFor) {
  std::mt19937 random(2);
  const RandomTrees trees({6, 3, 2, 9, 3}, random);
  std::vector<double> rows(20);
  for (double& value : rows) value = trees.draw_value(random);
  for (const std::size_t rounds : {0U, 4U}) {
    const Model model("tree_regressor", trees.fields().set("rounds", rounds));
    EXPECT_EQ(model.predict(TensorView(rows, {10, 2})).to_doubles(), trees.sums(rows, rounds));
  }
}

TEST(SymmetricTrees, RefuseFieldsThatDoNotFitTogether) {
  std::mt19937 random(3);
  const RandomTrees trees({1, 2, 2, 9, 1}, random);
  const auto refusal = [&](const char* name, const Value& value) {
    return error_of([&] { return Model("tree_regressor", trees.fields().set(name, value)); });
  };
  using Integers = std::vector<std::int32_t>;
  EXPECT_EQ(refusal("depths", Integers{17}), "depths[0]: expected a depth from 0 to 16, found 17");
  EXPECT_EQ(refusal("depths", Integers{-1}), "depths[0]: expected a depth from 0 to 16, found -1");
  EXPECT_THAT(refusal("depths", Integers{3}), ::testing::StartsWith("leaf_values: expected f64 [8, 1]"));
  EXPECT_EQ(refusal("level_features", Integers{0, 2}),
            "level_features[1]: expected a feature from 0 to 1, found 2");
  EXPECT_THAT(refusal("level_thresholds", std::vector{0.0F, std::nanf("")}),
              ::testing::StartsWith("level_thresholds[1]: expected a number"));
  // These belong to trees of any shape, and must not be silently ignored.
  EXPECT_THAT(refusal("comparison", "<"), ::testing::StartsWith("comparison"));
  EXPECT_THAT(refusal("sum_precision", "f32"), ::testing::StartsWith("sum_precision"));
}

}  // namespace
}  // namespace modelkeep::symmetric_tests
