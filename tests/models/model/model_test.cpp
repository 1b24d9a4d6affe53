#include "modelkeep/model.h"

#include <cmath>

#include "support/checks.h"

namespace modelkeep {
namespace {

using testing::error_of;
using Numbers = std::vector<double>;
using Names = std::vector<std::string>;

/// 1 + 2 a + 3 b
Record line() { return {{"coefficients", Numbers{2, 3}}, {"intercepts", Numbers{1}}}; }

Model named_line() {
  return {"linear_regressor", line().set("inputs", Names{"a", "b"}).set("targets", Names{"y"})};
}

Model classifier() {
  return {"linear_classifier",
          {{"coefficients", Tensor(Numbers{1}, {1, 1})},
           {"classes", Names{"no", "yes"}},
           {"probability", "logistic"}}};
}

TEST(Model, RefusesAnUnknownKindOrFieldAsANewerFormat) {
  EXPECT_EQ(error_of<UnsupportedFormat>([] { return Model("oracle", {}); }),
            "\"oracle\" is not a kind of model that this release of modelkeep knows");
  EXPECT_EQ(error_of<UnsupportedFormat>([] { return Model("linear_regressor", line().set("shrink", 2)); }),
            "shrink: not a field that this release of modelkeep knows here");
  EXPECT_EQ(
      error_of<InvalidInput>([] { return Model("linear_regressor", line().set("inputs", Names{"a"})); }),
      "inputs: expected text [2], found text [1]");
}

TEST(Model, RefusesTwoInputsOfOneName) {
  EXPECT_EQ(
      error_of<InvalidInput>([] { return Model("linear_regressor", line().set("inputs", Names{"a", "a"})); }),
      "inputs: two columns are named \"a\"");
}

TEST(Model, TakesRowsOfAnyNumericTypeAndASingleRowAsAVector) {
  const Model model("linear_regressor", line());
  EXPECT_EQ(model.predict(Numbers{1, 1}).to_doubles(), Numbers{6});
  EXPECT_EQ(model.predict(Tensor(std::vector<float>{1, 1, 0, 2}, {2, 2})).to_doubles(), (Numbers{6, 7}));
  EXPECT_EQ(model.predict(Tensor(std::vector<std::int16_t>{1, 1}, {1, 2})).to_doubles(), Numbers{6});
  EXPECT_EQ(model.predict(Tensor(Numbers{}, {0, 2})).shape(), Shape{0});
  EXPECT_EQ(classifier().predict(Numbers{-1, 1}), Tensor(Names{"no", "yes"}));
}

TEST(Model, RefusesRowsOfAnotherWidthOrType) {
  const Model model("linear_regressor", line());
  EXPECT_EQ(error_of<ShapeMismatch>([&] { return model.predict(Numbers{1, 2, 3}); }),
            "expected 2 values in each row, found 3");
  EXPECT_EQ(error_of<InvalidInput>([&] { return model.predict(Names{"1", "2"}); }),
            "expected rows of numbers, found text [2]");
  EXPECT_EQ(error_of<InvalidCell>([&] { return model.predict(Tensor(Numbers{1, 2, NAN, 4}, {2, 2})); }),
            "row 1, column 0: expected a finite number, found a missing value");
}

TEST(Model, MatchesColumnsByNameIfItHasNamesAndOtherwiseInOrder) {
  const Column a{"a", Tensor(Numbers{10})};
  const Column b{"b", Tensor(std::vector<int>{1})};
  const Column note{"note", Tensor(Names{"x"})};
  EXPECT_EQ(named_line().predict(Table({b, note, a})).to_doubles(), Numbers{24});
  EXPECT_EQ(Model("linear_regressor", line()).predict(Table({b, a})).to_doubles(), Numbers{33});
  EXPECT_EQ(error_of<InvalidInput>([&] { return named_line().predict(Table({a, note})); }),
            "the table lacks the column 'b'; it has 'a', 'note'");
  EXPECT_EQ(error_of<InvalidInput>([&] { return named_line().predict(Table({a, b, a})); }),
            "the table has 2 columns named 'a'");
  EXPECT_EQ(error_of<InvalidInput>([&] { return named_line().predict(Table({a, {"b", note.values}})); }),
            R"(column "b": expected numbers, found text)");
}

TEST(Model, ListsItsMethodsWhenAskedForAnother) {
  EXPECT_EQ(error_of<InvalidInput>([] { return named_line().transform(Numbers{1, 1}); }),
            "this linear_regressor model has no method \"transform\"; it has predict and score");
}

TEST(Model, NamesItsOutputsAfterTargetsAndClasses) {
  EXPECT_EQ(named_line().output_names("predict", 1), Names{"y"});
  EXPECT_EQ(classifier().output_names("predict", 1), Names{"prediction"});
  EXPECT_EQ(classifier().output_names("predict_proba", 2), (Names{"proba_no", "proba_yes"}));
  EXPECT_EQ(classifier().output_names("decision_function", 1), Names{"decision_yes"});
}

TEST(Model, ScoresByAccuracyOrRSquared) {
  EXPECT_EQ(classifier().score(Numbers{-1, 1, 2, 3}, Names{"no", "yes", "no", "yes"}), 0.75);
  const Tensor rows(Numbers{0, 0, 1, 0, 2, 0}, {3, 2});
  EXPECT_EQ(named_line().score(rows, Numbers{0, 3, 6}), 1 - (2.0 / 18));
  EXPECT_EQ(named_line().score(rows, Numbers{3, 3, 3}), 0);
  EXPECT_EQ(error_of<ShapeMismatch>([&] { return named_line().score(rows, Numbers{1}); }),
            "targets: expected shape [3], found [1]");
}

TEST(Table, RefusesColumnsOfUnequalLength) {
  EXPECT_EQ(
      error_of<InvalidInput>([] { return Table({{"a", Tensor(Numbers{1})}, {"b", Tensor(Numbers{1, 2})}}); }),
      R"(column "b": expected shape [1], found [2])");
}

}  // namespace
}  // namespace modelkeep
