// The kinds that prepare columns, with answers that can be worked out on paper. The tests in Python compare
// them with scikit-learn.
#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <random>

#include "modelkeep/model.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

using Numbers = std::vector<double>;
using Counts = std::vector<std::int64_t>;
using ::testing::HasSubstr;

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

Tensor rows_of(Numbers values, std::size_t width) {
  const std::size_t count = values.size() / width;
  return {std::move(values), {count, width}};
}

Record changed(Record fields, const Record& changes) {
  for (const Field& field : changes) fields.set(field.name, field.value);
  return fields;
}

/// A model of each kind, with two inputs.
const std::map<std::string, Record>& examples() {
  static const std::map<std::string, Record> by_kind = {
      {"binning", {{"knots", Numbers{0, 1, 2, 4, 10, 20}}, {"knot_counts", Counts{4, 2}}}},
      {"elementwise",
       {{"feature_count", 2},
        {"approximates", true},
        {"operations", List{Record{{"function", "yeo_johnson"}, {"operand", Numbers{0, 2}}},
                            Record{{"function", "multiply"}, {"operand", 2}}}}}},
      {"interpolation",
       {{"knots", Numbers{0, 2, 3, 5}}, {"knot_counts", Counts{3, 1}}, {"values", Numbers{10, 20, 0, 7}}}},
      {"neighbor_imputer",
       {{"points", rows_of({0, 10, 1, 20, 9, 90, 1, gap}, 2)}, {"fill", Numbers{-1, -2}}, {"neighbors", 2}}},
      {"quantile_map",
       {{"quantiles", rows_of({0, 1, 1, 3, 0, 1, 2, 3}, 4)}, {"ranks", Numbers{0, 0.25, 0.75, 1}}}},
      {"regression_imputer",
       {{"fill", Numbers{1, 5}},
        {"columns", Counts{1, 0}},
        {"coefficients", rows_of({2, 0, 0, 1}, 2)},
        {"intercepts", Numbers{1, 0}},
        {"limits", rows_of({-9, 9, 0, 10}, 2)}}},
      {"splines", {{"knots", rows_of({-1, 0, 1, 2, 3, -1, 0, 1, 2, 3}, 5)}, {"degree", 1}}},
  };
  return by_kind;
}

Model example(const std::string& kind, const Record& changes = {}) {
  return {kind, changed(examples().at(kind), changes)};
}

::testing::AssertionResult gives(const Model& model, Numbers cells, const Numbers& expected) {
  return all_close(model.transform(rows_of(std::move(cells), 2)).values<double>(), expected, 1e-15);
}

TEST(Binning, AnEdgeBelongsToTheBinAboveIt) {
  EXPECT_TRUE(gives(example("binning"), {-5, 0, 1, 15, 2, 20, 9, 99}, {0, 0, 1, 0, 2, 0, 2, 0}));
  const Model flags = example("binning", {{"one_hot", true}});
  EXPECT_TRUE(gives(flags, {1, 15}, {0, 1, 0, 1}));
  EXPECT_EQ(flags.inverse_transform(rows_of({0, 0, 1, 1}, 4)).to_doubles(), (Numbers{3, 15}));
  EXPECT_THAT(error_of<InvalidCell>([&] { return flags.inverse_transform(rows_of({0, 0, 1, 0}, 4)); }),
              HasSubstr("column 3: expected a 1"));
  EXPECT_THAT(error_of<InvalidCell>([&] { return example("binning").inverse_transform(rows_of({3, 0}, 2)); }),
              HasSubstr("expected a number from 0 to 2, found 3"));
}

TEST(Elementwise, AppliesItsOperationsInOrder) {
  EXPECT_TRUE(gives(example("elementwise"), {1, 1, -1, -1}, {2 * std::log(2), 3, -3, -2 * std::log(2)}));
}

TEST(Interpolation, IsLevelOrMissingOrAnErrorBeyondItsEnds) {
  EXPECT_TRUE(gives(example("interpolation"), {1, 0, 2.5, 5, -1, 9}, {15, 7, 10, 7, 10, 7}));
  EXPECT_TRUE(gives(example("interpolation", {{"outside", "missing"}}), {3, 5, 4, 6}, {0, 7, gap, gap}));
  EXPECT_THROW(gives(example("interpolation", {{"outside", "error"}}), {4, 5}, {}), InvalidCell);
}

TEST(NeighborImputer, AveragesTheNearestRowsThatHaveTheColumn) {
  EXPECT_TRUE(gives(example("neighbor_imputer"), {1, gap, gap, 80, gap, gap}, {1, 15, 5, 80, -1, -2}));
  EXPECT_TRUE(
      gives(example("neighbor_imputer", {{"weights", "distance"}}), {1, gap, 2, gap}, {1, 20, 2, 50.0 / 3}));
}

TEST(QuantileMap, ARepeatedQuantileGetsTheMiddleOfItsRanks) {
  EXPECT_TRUE(gives(example("quantile_map"), {1, 1, 2, gap, -1, 4}, {0.5, 0.25, 0.875, gap, 0, 1}));
  EXPECT_TRUE(gives(example("quantile_map", {{"distribution", "normal"}}), {1, 1}, {0, -0.6744897501960817}));
}

TEST(RegressionImputer, EachRegressionSeesTheGuessesBeforeIt) {
  EXPECT_TRUE(gives(example("regression_imputer"), {gap, gap, 7, gap, 4, 4}, {3, 3, 7, 10, 4, 4}));
}

TEST(Splines, OfDegreeOneAreTriangles) {
  EXPECT_TRUE(gives(example("splines"), {0.25, 2}, {0.75, 0.25, 0, 0, 0, 1}));
  EXPECT_TRUE(gives(example("splines", {{"outside", "periodic"}}), {-0.25, 3}, {0.75, 0.25, 0, 1}));
}

TEST(Mapping, ARowsAnswerDependsOnNeitherItsBatchNorTheThreads) {
  constexpr std::size_t count = 20'000;
  std::mt19937 engine(1);
  std::normal_distribution normal(1.0, 2.0);
  for (const auto& [kind, fields] : examples()) {
    SCOPED_TRACE(kind);
    Numbers cells(2 * count);
    for (double& cell : cells) cell = kind.ends_with("imputer") && engine() % 4 == 0 ? gap : normal(engine);
    const Model model(kind, fields);
    const Tensor all = model.transform(rows_of(cells, 2), {.threads = 3});
    const std::size_t width = all.shape()[1];
    EXPECT_EQ(model.transform(rows_of({}, 2)).shape(), (Shape{0, width}));
    for (std::size_t row = 0; row < count; row += 239) {
      const Tensor alone = model.transform(rows_of({cells[2 * row], cells[(2 * row) + 1]}, 2));
      ASSERT_TRUE(all_close(alone.values<double>(), all.values<double>().subspan(row * width, width), 0));
    }
  }
}

TEST(Mapping, RefusesFieldsThatDoNotFit) {
  const auto refusal = [](const std::string& kind, const Record& changes) {
    return error_of([&] { return example(kind, changes); });
  };
  EXPECT_THAT(refusal("binning", {{"knots", Numbers{0, 2, 1, 4, 10, 20}}}), HasSubstr("knots[2]: expected"));
  EXPECT_THAT(refusal("binning", {{"knot_counts", Counts{5, 1}}}), HasSubstr("knot_counts[1]: expected"));
  EXPECT_THAT(refusal("interpolation", {{"values", Numbers{1}}}), HasSubstr("values: expected f64 [4]"));
  EXPECT_THAT(refusal("splines", {{"degree", 2}}), HasSubstr("knots: expected at least"));
  EXPECT_THAT(refusal("splines", {{"kept_count", 4}}), HasSubstr("kept_count: expected"));
  EXPECT_THAT(refusal("quantile_map", {{"ranks", Numbers{0, 1, 2, 3}}}), HasSubstr("ranks: expected"));
  EXPECT_THAT(refusal("regression_imputer", {{"columns", Counts{2, 0}}}), HasSubstr("columns[0]: expected"));
  EXPECT_THAT(refusal("neighbor_imputer", {{"neighbors", 0}}), HasSubstr("neighbors: expected"));
  EXPECT_THAT(refusal("elementwise", {{"feature_count", 3}}), HasSubstr("operations[0].operand: expected"));
  EXPECT_THAT(refusal("elementwise", {{"operations", List{Record{{"function", "eval"}}}}}),
              HasSubstr("operations[0].function"));
}

}  // namespace
}  // namespace modelkeep::testing
