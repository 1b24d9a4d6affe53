#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/numbers.h"
#include "models/classical/examples.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// Which leaf each value reaches, counted from 0.
Numbers leaves_reached(const Record& tree, const Numbers& values) {
  Numbers numbers(leaf_count(tree));
  std::iota(numbers.begin(), numbers.end(), 0);
  return Model("tree_regressor", with(tree, {{"leaf_values", numbers}}))
      .predict(column_of(values))
      .to_doubles();
}

std::string refusal(const Record& changes) {
  return error_of<InvalidInput>([&] { return leaves_reached(with(stump(0), changes), {0}); });
}

/// Listed values go to leaves 1, 2, 1, 2, ... and others to leaf 0.
Record categorical(const Numbers& values) {
  std::vector<std::int32_t> children(values.size(), 2);
  for (std::size_t i = 1; i < children.size(); i += 2) children[i] = 3;
  const auto count = static_cast<std::int32_t>(values.size());
  return with(stump(0), {{"feature", int32s({0, -1, -1, -1})},
                         {"threshold", vector_of({0, 0, 0, 0})},
                         {"left", int32s({1, -1, -1, -1})},
                         {"right", int32s({-1, -1, -1, -1})},
                         {"category_offsets", int32s({0, count, count, count, count})},
                         {"category_values", values},
                         {"category_children", children}});
}

/// Values at and beside the places where rounding to float32 changes its result.
Numbers rounding_edges() {
  constexpr double largest = std::numeric_limits<float>::max();
  Numbers values{-infinity, infinity};
  const Numbers thresholds{0, 0.1, double{0.1F}, 1 + 0x1p-23, 1e-46, 16777217, largest, 1e300};
  for (const double magnitude : thresholds) {
    const auto near = static_cast<float>(std::min(magnitude, largest));
    const double step = double{near} - std::nextafter(near, -1.0F);
    for (const double value : {magnitude, near - step / 2, near + step / 2, near + step}) {
      for (const double x : {value, std::nextafter(value, infinity), std::nextafter(value, -infinity)})
        values.insert(values.end(), {x, -x});
    }
  }
  return values;
}

TEST(Trees, SplitExactlyAsTheirComparisonAndRoundingSay) {
  const Numbers values = rounding_edges();
  for (const double threshold : values) {
    for (const bool strict : {false, true}) {
      for (const bool rounded : {false, true}) {
        Numbers expected;
        for (const double value : values) {
          const double x = rounded ? static_cast<float>(value) : value;
          expected.push_back((strict ? x < threshold : x <= threshold) ? 0 : 1);
        }
        const Record rules{
            {"comparison", strict ? "<" : "<="}, {"float32_inputs", rounded}, {"allow_infinite", true}};
        ASSERT_EQ(leaves_reached(with(stump(threshold), rules), values), expected)
            << threshold << ' ' << strict << rounded;
      }
    }
  }
}

TEST(Trees, RefuseAValueThatFloat32CannotHold) {
  const Record tree =
      with(stump(0), {{"float32_inputs", true}, {"missing_left", std::vector{true, false, false}}});
  EXPECT_EQ(leaves_reached(tree, {3e38, missing}), (Numbers{1, 0}));
  EXPECT_NE(error_of<InvalidCell>([&] { return leaves_reached(tree, {missing, 4e38}); }).find("fits float32"),
            std::string::npos);
}

void expect_a_plain_walk(int depth) {
  std::mt19937 engine(3);
  constexpr std::size_t features = 5;
  const Record trees = random_trees(27, features, depth, engine);
  const auto array = [&](const char* name) { return trees.at(name).tensor().values<std::int32_t>(); };
  const auto [feature, left, right] = std::tuple(array("feature"), array("left"), array("right"));
  const auto threshold = trees.at("threshold").tensor().values<double>();
  std::vector<bool> missing_left;
  Numbers node_of_leaf;
  for (std::size_t node = 0; node < feature.size(); ++node) {
    missing_left.push_back(engine() % 2 == 0);
    if (feature[node] < 0) node_of_leaf.push_back(static_cast<double>(node));
  }
  std::vector<std::int32_t> outputs(27);
  std::iota(outputs.begin(), outputs.end(), 0);
  const Model model("tree_regressor", with(trees, {{"leaf_values", node_of_leaf},
                                                   {"missing_left", missing_left},
                                                   {"aggregation", "sum"},
                                                   {"tree_outputs", outputs},
                                                   {"baseline", Numbers(27, 0.5)}}));
  Numbers values = random_tensor({333, features}, engine).to_doubles();
  for (std::size_t i = values.size() / 2; i < values.size(); i += 3) values[i] = missing;
  Numbers expected;
  for (std::size_t row = 0; row < 333; ++row) {
    for (std::int32_t node : array("roots")) {
      while (feature[node] >= 0) {
        const double x = values[row * features + feature[node]];
        node = (std::isnan(x) ? missing_left[node] : x <= threshold[node]) ? left[node] : right[node];
      }
      expected.push_back(node + 0.5);
    }
  }
  EXPECT_EQ(model.predict(TensorView(values, {333, features})).to_doubles(), expected);
}

TEST(Trees, SmallTreesAgreeWithAPlainWalkWhateverIsMissing) { expect_a_plain_walk(16); }

// Thousands of nodes to a tree, which are walked in another order.
TEST(Trees, LargeTreesAgreeWithAPlainWalkWhateverIsMissing) { expect_a_plain_walk(34); }

TEST(Trees, MayBeAsDeepAsTheyHaveRows) {
  constexpr std::int32_t splits = 200'000;
  std::vector<std::int32_t> feature(2 * splits + 1, -1);
  std::vector<std::int32_t> left = feature;
  std::vector<std::int32_t> right = feature;
  Numbers threshold(feature.size());
  for (std::int32_t node = 0; node < 2 * splits; node += 2) {
    std::tie(feature[node], threshold[node], left[node], right[node]) =
        std::tuple(0, node / 2.0, node + 1, node + 2);
  }
  const Record chain =
      with(stump(0), {{"feature", feature}, {"threshold", threshold}, {"left", left}, {"right", right}});
  EXPECT_EQ(leaves_reached(chain, {-1, 77, 1e9}), (Numbers{0, 77, splits}));
}

TEST(Trees, SendUnlistedAndMissingCategoriesLeft) {
  const Record tree = with(categorical({3, -infinity, 0, infinity, 2.5}),
                           {{"allow_infinite", true}, {"missing_left", std::vector<bool>(4)}});
  EXPECT_EQ(leaves_reached(tree, {3, -infinity, 0, -0.0, infinity, 2.5}), (Numbers{1, 2, 1, 1, 2, 1}));
  EXPECT_EQ(leaves_reached(tree, {std::nextafter(3, 4), std::nextafter(3, 2), -1e308, 1e308, 1, missing}),
            Numbers(6, 0));
}

TEST(Trees, MatchCategoriesToSixDecimalsAndTellTheZerosApart) {
  const Record tree = with(categorical({0, -0.0, 1.000001}), {{"category_match", "six_decimals"}});
  EXPECT_EQ(leaves_reached(tree, {0, 4e-7, -0.0, -4e-7, 6e-7, 1.0000012, 1}), (Numbers{1, 1, 2, 2, 0, 1, 0}));
}

TEST(Trees, RefuseABadIndexByName) {
  EXPECT_EQ(refusal({{"left", int32s({0, -1, -1})}}),
            "left[0]: expected a node after 0 and below 3, found 0");
  EXPECT_EQ(refusal({{"right", int32s({3, -1, -1})}}),
            "right[0]: expected a node after 0 and below 3, found 3");
  EXPECT_EQ(refusal({{"right", int32s({1, -1, -1})}}), "roots: no tree reaches node 2");
  EXPECT_EQ(refusal({{"left", int32s({1, 2, -1})}}), "left[1]: expected -1 at a leaf, found 2");
  EXPECT_EQ(refusal({{"feature", int32s({1, -1, -1})}}),
            "feature[0]: expected a feature below 1, or -1 at a leaf, found 1");
  EXPECT_EQ(refusal({{"roots", int32s({0, 0})}}),
            "roots[1]: expected a node below 3 that is no other tree's root, found 0");
  EXPECT_EQ(refusal({{"roots", int32s({0, 2})}}),
            "right[0]: expected a node that is neither a root nor another node's child, found 2");
  EXPECT_EQ(refusal(categorical({0, -0.0})), "category_values: node 0 lists a category twice");
  EXPECT_EQ(refusal(with(categorical({1, 2}), {{"category_offsets", int32s({0, 9, 2, 2, 2})}})),
            "category_offsets[2]: expected at least the offset before it, found 2");
}

TEST(Trees, BreakTiesAsTheModelSaysInEachOutput) {
  const Record tree =
      with(stump(0), {{"leaf_values", matrix_of({{0.5, 0.5, 0.2, 0.4, 0.4}, {1, 0, 1, 0, 0}})},
                      {"classes", texts({"a", "b", "a", "y", "z"})},
                      {"class_counts", int64s({2, 3})}});
  const Tensor rows = column_of({0, 1});
  EXPECT_EQ(Model("tree_classifier", tree).predict(rows), texts({"a", "y", "a", "a"}).reshaped({2, 2}));
  EXPECT_EQ(Model("tree_classifier", with(tree, {{"tie", "last"}})).predict(rows),
            texts({"b", "z", "a", "a"}).reshaped({2, 2}));
}

TEST(IsolationForest, KnowsBothLibrariesConstants) {
  const Record forest =
      with(stump(0), {{"leaf_sizes", int64s({3, 253})}, {"sample_size", 256}, {"offset", -0.6}});
  const Tensor rows = column_of({-1, 1});
  const Model rust("isolation_forest", forest);
  const Model python("isolation_forest", with(forest, {{"path_constant", "logarithmic"}}));
  EXPECT_NEAR(rust.score_samples(rows).to_doubles()[0], -std::exp2(-(1 + 1.6666667) / 10.2486925), 1e-7);
  EXPECT_NEAR(python.score_samples(rows).to_doubles()[0], -std::exp2(-(1 + 1.2073924) / 10.2447709), 1e-7);
  EXPECT_EQ(rust.predict(rows), int64s({-1, 1}));
  EXPECT_EQ(Model(rust.kind(), with(rust.fields(), {{"sample_size", 1}})).score_samples(rows),
            vector_of({-1, -1}));
  EXPECT_EQ(Model(rust.kind(), with(python.fields(), {{"sample_size", 1}})).score_samples(rows),
            vector_of({-0.5, -0.5}));
}

}  // namespace
}  // namespace modelkeep::testing
