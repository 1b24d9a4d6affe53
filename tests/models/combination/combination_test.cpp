#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "modelkeep/model.h"
#include "support/checks.h"

namespace modelkeep {
namespace {

using testing::error_of;
using Numbers = std::vector<double>;
using Positions = std::vector<std::int64_t>;
using Texts = std::vector<std::string>;

Record entry(const char* kind, Record fields) { return {{"kind", kind}, {"fields", std::move(fields)}}; }
Record times(double factor) { return entry("linear_regressor", {{"coefficients", Numbers{factor}}}); }

/// Predicts the second label for a positive input, with a probability of 1 / (1 + e^-x).
Record by_sign(const Texts& labels) {
  return entry(
      "linear_classifier",
      {{"coefficients", Tensor(Numbers{1}, {1, 1})}, {"classes", labels}, {"probability", "logistic"}});
}

Record combined(List members, Record recipe, const Record& others = {}) {
  Record fields = {{"feature_count", 1},
                   {"members", std::move(members)},
                   {"answers", Record{{"predict", std::move(recipe)}}}};
  for (const Field& field : others) fields.set(field.name, field.value);
  return fields;
}

Tensor predicted(const Record& fields, const Numbers& column) {
  return Model("combination", fields).predict(TensorView(column, {column.size(), 1}));
}

std::string refusal(const Record& fields) {
  return error_of([&] { return Model("combination", fields); });
}

TEST(Combination, JoinsItsMembersAnswers) {
  const List members = {times(1), times(2), times(6)};
  const auto joined = [&](const char* join, const Numbers& weights) {
    return predicted(combined(members, {{"take", "predict"}, {"join", join}, {"weights", weights}}), {1, -1});
  };
  EXPECT_EQ(joined("sum", {1, 1, 2}), Tensor(Numbers{15, -15}));
  EXPECT_EQ(joined("mean", {1, 1, 2}), Tensor(Numbers{3.75, -3.75}));
  // Exactly half of the weight is enough.
  EXPECT_EQ(joined("median", {1, 1, 2}), Tensor(Numbers{2, -6}));
  const Record picked = {{"take", "predict"}, {"kept", Positions{2, 0}}, {"divisor", 2.0}, {"offset", 1.0}};
  EXPECT_EQ(predicted(combined(members, picked), {1}), Tensor(Numbers{4, 1.5}, {1, 2}));
}

TEST(Combination, AChainGivesEachMemberTheAnswersBeforeIt) {
  const List members = {times(2), entry("linear_regressor", {{"coefficients", Numbers{1, 10}}})};
  EXPECT_EQ(predicted(combined(members, {{"take", "predict"}}, {{"chain", "predict"}}), {1, 2}),
            Tensor(Numbers{2, 21, 4, 42}, {2, 2}));
}

TEST(Combination, MovesVotesToTheirClassesAndBreaksTiesAsTold) {
  const List members = {by_sign({"a", "b"}).set("class_positions", Positions{0, 1}),
                        by_sign({"c", "b"}).set("class_positions", Positions{2, 1})};
  const auto winners = [&](const char* choose) {
    return predicted(combined(members, {{"take", "votes"}, {"join", "sum"}, {"choose", choose}},
                              {{"classes", Texts{"a", "b", "c"}}}),
                     {-1, 1});
  };
  EXPECT_EQ(winners("first_largest"), Tensor(Texts{"a", "b"}));
  EXPECT_EQ(winners("last_largest"), Tensor(Texts{"c", "b"}));
}

TEST(Combination, AValueOnTheThresholdPassesOnlyAtLeast) {
  const auto labels = [](const char* choose, int passed) {
    const Record recipe = {
        {"take", "positive_probability"}, {"choose", choose}, {"threshold", 0.5}, {"passed_class", passed}};
    return predicted(combined({by_sign({"a", "b"})}, recipe, {{"classes", Texts{"no", "yes"}}}), {-1, 0, 1});
  };
  EXPECT_EQ(labels("above", 1), Tensor(Texts{"no", "no", "yes"}));
  EXPECT_EQ(labels("at_least", 1), Tensor(Texts{"no", "yes", "yes"}));
  EXPECT_EQ(labels("at_least", 0), Tensor(Texts{"yes", "no", "no"}));
}

TEST(Combination, SharesOfNothingStayZeroOrAreEven) {
  const auto shares = [](const char* finish) {
    return predicted(combined({times(1), times(3)}, {{"take", "predict"}, {"finish", finish}}), {2, 0});
  };
  EXPECT_EQ(shares("shares"), Tensor(Numbers{0.25, 0.75, 0, 0}, {2, 2}));
  EXPECT_EQ(shares("shares_or_even"), Tensor(Numbers{0.25, 0.75, 0.5, 0.5}, {2, 2}));
}

TEST(Combination, RefusesAPositionThatIsNoClass) {
  const Record fields =
      combined({times(1)}, {{"take", "predict"}, {"choose", "position"}}, {{"classes", Texts{"a", "b"}}});
  EXPECT_EQ(predicted(fields, {1, 0}), Tensor(Texts{"b", "a"}));
  for (const double position : {-1.0, 0.5, 2.0, 1e300})
    EXPECT_THROW((void)predicted(fields, {position}), InvalidInput) << position;
}

TEST(Combination, NamesTheOuterColumnOfABadCell) {
  const Record fields =
      combined({times(1).set("columns", Positions{2})}, {{"take", "predict"}}, {{"feature_count", 3}});
  try {
    (void)Model("combination", fields)
        .predict(TensorView(Numbers{std::nan(""), 0, 1, 0, 0, std::nan("")}, {2, 3}));
    ADD_FAILURE() << "accepted NaN";
  } catch (const InvalidCell& error) {
    EXPECT_EQ(std::pair(error.row(), error.column()), std::pair(1UL, 2UL));
  }
}

TEST(Combination, RefusesRecipesThatItsMembersCannotFollow) {
  EXPECT_EQ(refusal(combined({times(1)}, {{"take", "votes"}})),
            "answers.predict.take: cannot take \"votes\" of a model that does not give one label for a row");
  EXPECT_EQ(refusal(combined({times(1)}, {{"take", "predict_proba"}})),
            "answers.predict.take: cannot take \"predict_proba\" of a model that has no predict_proba");
  EXPECT_EQ(refusal(combined({by_sign({"a", "b"})}, {{"take", "predict"}})),
            "answers.predict.take: cannot take \"predict\" of a model that gives text");
  EXPECT_EQ(refusal(combined({times(1), by_sign({"a", "b"})},
                             {{"take", Texts{"predict", "votes"}}, {"join", "sum"}})),
            "answers.predict.join: cannot add answers of 1 and of 2 values");
  EXPECT_EQ(refusal(combined({times(1), times(2)}, {{"take", "predict"}, {"then", "predict"}},
                             {{"final", times(1)}})),
            "answers.predict.then: the final model takes 1 column, not 2");
  EXPECT_EQ(refusal(combined({times(1)}, {{"take", "predict"}}, {{"feature_count", 2}})),
            "members[0]: takes 1 column, but is given 2");
  EXPECT_THROW(Model("combination", combined({times(1)}, {{"take", "guess"}})), UnsupportedFormat);
}

TEST(Combination, RefusesNestingThatWouldTakeExponentialTime) {
  Record fields = combined({times(1)}, {{"take", "predict"}});
  for (int depth = 0; depth < 30; ++depth) {
    fields = combined({entry("combination", fields)},
                      {{"members", Positions{0, 0, 0}}, {"take", "predict"}, {"join", "mean"}});
  }
  EXPECT_NE(refusal(fields).find("add up to more than the limit"), std::string::npos);
}

}  // namespace
}  // namespace modelkeep
