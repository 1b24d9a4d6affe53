#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "modelkeep/error.h"
#include "modelkeep/model.h"
#include "models/tree/tree_builder.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

using Numbers = std::vector<double>;
using Indices = std::vector<std::int32_t>;

/// A sum of trees that are one leaf each, with `changes` set.
Record constant_trees(const std::vector<Numbers>& leaves, const Record& changes) {
  TreeBuilder builder;
  for (const Numbers& values : leaves) {
    builder.start_tree();
    builder.add_leaf(values);
  }
  Record fields = std::move(builder).finish().set("feature_count", 1).set("aggregation", "sum");
  for (const auto& [name, value] : changes) fields.set(name, value);
  return fields;
}

Tensor any_row() { return {Numbers{0}, {1, 1}}; }

Numbers regressed(const std::vector<Numbers>& leaves, const Record& changes) {
  return Model("tree_regressor", constant_trees(leaves, changes)).predict(any_row()).to_doubles();
}

auto close_to(const Numbers& expected) {
  return ::testing::Pointwise(::testing::DoubleNear(1e-14), expected);
}
double logistic(double score) { return 1 / (1 + std::exp(-score)); }

TEST(BoostedTrees, ApplyEachLinkAfterTheSlope) {
  const auto linked = [](const char* link) {
    return regressed({{0.5, -1, 0}}, {{"link", link}, {"link_slope", 2.0}});
  };
  const double total = std::exp(1) + std::exp(-2) + 1;
  const double second = 1 + std::log1p(std::exp(-2)) + 1e-6;
  EXPECT_EQ(linked("identity"), (Numbers{1, -2, 0}));
  EXPECT_EQ(linked("signed_square"), (Numbers{1, -4, 0}));
  EXPECT_EQ(linked("step"), (Numbers{1, 0, 0}));
  EXPECT_EQ(linked("sorted"), (Numbers{-2, 0, 1}));
  EXPECT_THAT(linked("exp"), close_to({std::exp(1), std::exp(-2), 1}));
  EXPECT_THAT(linked("sigmoid"), close_to({logistic(1), logistic(-2), 0.5}));
  EXPECT_THAT(linked("softplus"), close_to({std::log1p(std::exp(1)), std::log1p(std::exp(-2)), std::log(2)}));
  EXPECT_THAT(linked("softmax"), close_to({std::exp(1) / total, std::exp(-2) / total, 1 / total}));
  EXPECT_THAT(linked("rising_softplus"), close_to({1, second, second + std::log(2) + 1e-6}));
  EXPECT_THAT(linked("exp_twice_after_first"), close_to({1, std::exp(-4), 1}));
}

TEST(BoostedTrees, ScaleTheSumBeforeALateBaseline) {
  EXPECT_EQ(regressed({{1}, {2}}, {{"baseline", Numbers{10}}, {"baseline_last", true}, {"scale", 0.5}}),
            Numbers{11.5});
}

TEST(BoostedTrees, UseOnlyTheRoundsThatAreAskedFor) {
  const auto after = [](int rounds) {
    return regressed({{1}, {2}, {4}, {8}}, {{"round_ends", Indices{2, 4}}, {"rounds", rounds}});
  };
  EXPECT_EQ(after(0), Numbers{0});
  EXPECT_EQ(after(1), Numbers{3});
  EXPECT_EQ(after(2), Numbers{15});
  EXPECT_EQ(regressed({}, {{"baseline", Numbers{7}}}), Numbers{7});
}

TEST(BoostedTrees, AverageRoundsForTheAnswerButNotForTheRawScore) {
  Record fields = constant_trees({{1}, {2}, {4}}, {{"average_rounds", true}, {"rounds", 2}});
  EXPECT_THROW(std::ignore = Model("tree_regressor", fields).decision_function(any_row()), InvalidInput);
  const Model regressor("tree_regressor", Record(fields).set("raw_scores", true));
  EXPECT_EQ(regressor.predict(any_row()).to_doubles(), Numbers{1.5});
  EXPECT_EQ(regressor.decision_function(any_row()).to_doubles(), Numbers{3});
  const Model classifier("tree_classifier",
                         fields.set("classes", Indices{0, 1}).set("probability", "logistic"));
  EXPECT_THAT(classifier.predict_proba(any_row()).to_doubles(), close_to({logistic(-1.5), logistic(1.5)}));
}

TEST(BoostedTrees, LeaveOneAgainstAllProbabilitiesUnscaled) {
  const Model model("tree_classifier", constant_trees({{1, 2, -1}}, {{"classes", Indices{7, 8, 9}},
                                                                     {"probability", "sigmoids"},
                                                                     {"link_slope", 3.0}}));
  EXPECT_THAT(model.predict_proba(any_row()).to_doubles(),
              close_to({logistic(3), logistic(6), logistic(-3)}));
  EXPECT_EQ(model.predict(any_row()), Tensor(Indices{8}));
}

TEST(BoostedTrees, DecideEachOfSeveralLabelsAtTheThreshold) {
  const Model model("tree_classifier", constant_trees({{1, 1.5}}, {{"classes", Indices{7, 8}},
                                                                   {"probability", "sigmoids"},
                                                                   {"multilabel", true},
                                                                   {"score_threshold", 1.0}}));
  EXPECT_EQ(model.predict(any_row()), Tensor(Indices{7, 8}, {1, 2}));
  EXPECT_THAT(model.predict_proba(any_row()).to_doubles(), close_to({logistic(1), logistic(1.5)}));
  EXPECT_EQ(model.output_names("predict_proba", 2), (std::vector<std::string>{"proba_0", "proba_1"}));
}

TEST(BoostedTrees, RefuseFieldsThatDisagree) {
  const auto refusal = [](const Record& changes) {
    return error_of<InvalidInput>([&] { return regressed({{1}, {2}}, changes); });
  };
  EXPECT_EQ(refusal({{"scale", 2.0}}), "scale: applies only with baseline_last");
  EXPECT_EQ(refusal({{"aggregation", "mean"}, {"rounds", 1}}),
            "rounds: applies only where aggregation is \"sum\"");
  EXPECT_EQ(refusal({{"round_ends", Indices{3, 2}}}), "round_ends[1]: expected at least 3, found 2");
  EXPECT_EQ(refusal({{"round_ends", Indices{1}}}),
            "round_ends: expected the rounds to end at tree 2, found 1");
  EXPECT_THAT(refusal({{"rounds", 3}}), ::testing::StartsWith("rounds: "));
  EXPECT_THAT(refusal({{"missing_value", -9.0}, {"missing_left", Value()}}),
              ::testing::StartsWith("missing_left: "));
  EXPECT_EQ(refusal({{"set_nodes", Indices{0}}, {"set_offsets", Indices{0, 0}}, {"set_codes", Indices{}}}),
            "set_nodes[0]: expected a split that comes after the one before it, found 0");
  EXPECT_EQ(refusal({{"linear_intercepts", Numbers{0, 0}},
                     {"linear_offsets", Indices{0, 1, 1}},
                     {"linear_features", Indices{1}},
                     {"linear_weights", Numbers{1}}}),
            "linear_features[0]: expected a feature below 1, found 1");
}

TEST(TreeBuilder, DropsUnreachedNodesAndPutsParentsFirst) {
  const Numbers values{10, 11, 12, 13};
  TreeBuilder builder;
  const auto describe = [&](std::size_t node) {
    return node == 3 ? SourceNode{.test = SplitTest{.threshold = 5}, .left = 2, .right = 0}
                     : SourceNode{.values = std::span(values).subspan(node, 1)};
  };
  builder.add_tree(4, describe, 3);
  const Record fields = std::move(builder).finish();
  EXPECT_EQ(fields.at("left"), Value(Indices{1, -1, -1}));
  EXPECT_EQ(fields.at("right"), Value(Indices{2, -1, -1}));
  EXPECT_EQ(fields.at("leaf_values"), Value(Numbers{12, 10}));
}

TEST(TreeBuilder, RefusesNodesThatAreNoTree) {
  const auto refusal = [](std::int64_t left, std::int64_t right) {
    return error_of<InvalidInput>([&] {
      TreeBuilder().add_tree(3, [&](std::size_t node) {
        return node == 0 ? SourceNode{.test = SplitTest{}, .left = left, .right = right} : SourceNode{};
      });
    });
  };
  EXPECT_EQ(refusal(1, 3), "expected a node below 3, found 3");
  EXPECT_EQ(refusal(-1, 2), "expected a node below 3, found -1");
  EXPECT_EQ(refusal(1, 1), "node 1 is reached twice, so this is no tree");
  EXPECT_EQ(refusal(1, 0), "node 0 is reached twice, so this is no tree");
}

}  // namespace
}  // namespace modelkeep::testing
