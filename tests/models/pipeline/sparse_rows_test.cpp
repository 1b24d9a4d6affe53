#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "kernels/every_target.h"
#include "modelkeep/model.h"
#include "support/checks.h"
#include "support/models.h"
#include "support/sparse_rows.h"

namespace modelkeep::testing {
namespace {

using Cells = std::vector<double>;
using Places = std::vector<std::int64_t>;

Record entry(const char* kind, Record fields) { return {{"kind", kind}, {"fields", std::move(fields)}}; }

/// About one cell in four is an entry, and a few of those are stored zeros.
Cells draw_cells(std::size_t count, unsigned seed) {
  std::mt19937 random(seed);
  Cells cells(count);
  for (double& cell : cells) {
    if (random() % 4 == 0) cell = random() % 8 == 0 ? -0.0 : (static_cast<double>(random()) / 1e9) - 2;
  }
  return cells;
}

Places every_column(std::size_t width) {
  Places all;
  while (all.size() < width) all.push_back(std::ssize(all));
  return all;
}

TEST(SparseRows, GiveEveryKindTheAnswersOfTheSameRowsSpelledOut) {
  std::size_t compared = 0;
  for (const auto& [name, model] : models_of_every_kind()) {
    const std::size_t width = model.inputs().width.value_or(0);
    if (width == 0 || width > 1000) continue;
    const Cells cells = draw_cells(9 * width, 1);
    const CompressedMatrix sparse(cells, width);
    for (const std::string& method : model.methods()) {
      if (method == "score" || method == "inverse_transform") continue;
      Tensor expected;
      try {
        expected = model.run(method, {TensorView(cells, {9, width}), Container::sparse_matrix});
      } catch (const InvalidInput& error) {
        EXPECT_EQ(error_of([&, &of = model] { return of.run(method, sparse.view()); }), error.what()) << name;
        continue;
      }
      EXPECT_TRUE(model.run(method, sparse.view()) == expected) << name << ' ' << method;
      ++compared;
    }
  }
  EXPECT_GT(compared, 50U);
}

TEST(SparseRows, GiveALinearModelTheBitsOfDenseRowsOnEveryTarget) {
  constexpr std::size_t width = 301;
  const Cells cells = draw_cells(40 * width, 2);
  const CompressedMatrix sparse(cells, width);
  for (const std::size_t outputs : {1, 3, 4, 9, 17, 27}) {
    Cells weights = draw_cells(outputs * width, 3);
    for (double& weight : weights) weight += 0.1;
    const Model model("linear_regressor", {{"coefficients", Tensor(weights, {outputs, width})},
                                           {"intercepts", Cells(outputs, 0.3)}});
    on_every_target([&] {
      EXPECT_TRUE(model.predict(sparse.view()) == model.predict(TensorView(cells, {40, width}))) << outputs;
    });
  }
}

TEST(SparseRows, PassThroughEachStepWithTheAnswersOfDenseRowsInAnyBatch) {
  constexpr std::size_t width = 200;
  constexpr std::size_t count = 2500;
  Cells cells = draw_cells(count * width, 4);
  for (std::size_t i = 0; i < cells.size(); i += 97) cells[i] = std::nan("");
  const Record imputer = entry(
      "imputer",
      {{"fill", Cells(width, 0.5)}, {"columns", every_column(width - 2)}, {"indicators", Places{7, 3}}});
  Record scaler = entry("max_abs_scaler", {{"scale", Cells(width, 3.0)}, {"only_scales_sparse", true}});
  Record products =
      entry("polynomial_features",
            {{"feature_count", 4}, {"max_degree", 3}, {"min_degree", 2}, {"precision", "rows"}});
  Record shifted = entry("standard_scaler", {{"mean", Cells{1}}, {"scale", Cells{2}}});
  const List parts = {scaler.set("columns", every_column(width)).set("weight", -2.0),
                      products.set("columns", Places{9, 2, 150, 2}), shifted.set("columns", Places{5})};
  const List steps = {imputer, entry("column_transformer", {{"feature_count", width}, {"parts", parts}}),
                      entry("normalizer", {{"feature_count", width + 32}, {"precision", "rows"}})};
  const Model model("pipeline", {{"steps", steps}});

  const Tensor expected = model.transform({TensorView(cells, {count, width}), Container::sparse_matrix});
  const CompressedMatrix sparse(cells, width);
  for (const std::size_t threads : {1, 3})
    EXPECT_TRUE(model.transform(sparse.view(), {.threads = threads}) == expected);
  const CompressedMatrix last({cells.end() - width, cells.end()}, width);
  EXPECT_EQ(model.transform(last.view()).to_doubles(),
            Cells(expected.values<double>().end() - (width + 32), expected.values<double>().end()));
}

TEST(SparseRows, MayBeInAnyOrderAndRepeatAColumn) {
  const Model same("column_selector", {{"feature_count", 4}, {"columns", every_column(4)}});
  // The first two entries belong to no row.
  const Places starts = {2, 6, 6, 8};
  const std::vector<unsigned> columns = {9, 9, 3, 0, 3, 1, 2, 2};
  const std::vector<float> values = {9, 9, 1, 5, 1e-9F, 0, 4, -4};
  const Cells expected = {5, -0.0, 0, 1, 0, 0, 0, 0, 0, 0, -0.0, 0};
  EXPECT_TRUE(same.transform(SparseRows{4, starts, columns, values}) == TensorView(expected, {3, 4}));
  EXPECT_EQ(same.transform(SparseRows{4, Places{0}, Places{}, Cells{}}).shape(), (Shape{0, 4}));
}

TEST(SparseRows, AreRefusedWithThePartThatIsWrong) {
  const Model model("linear_regressor", {{"coefficients", Cells{1, 2, 3}}});
  const auto refusal = [&](const SparseRows& rows) { return error_of([&] { return model.predict(rows); }); };
  const Cells two = {1, 1};
  EXPECT_EQ(refusal({3, Places{0, 2}, Places{0, 3}, two}),
            "sparse matrix, columns[1]: expected a column below 3, found 3");
  EXPECT_EQ(refusal({3, Places{0, 2}, std::vector{-1, 0}, two}),
            "sparse matrix, columns[0]: expected a column below 3, found -1");
  EXPECT_EQ(refusal({3, Places{0, 2}, Places{0, 1LL << 32}, two}),
            "sparse matrix, columns[1]: expected a column below 3, found 4294967296");
  EXPECT_EQ(refusal({3, Places{0, 2, 1}, Places{0, 1}, two}),
            "sparse matrix, starts[2]: expected a position from 2 to 2, found 1");
  EXPECT_EQ(refusal({3, Places{0, 3}, Places{0, 1}, two}),
            "sparse matrix, starts[1]: expected a position from 0 to 2, found 3");
  EXPECT_EQ(refusal({3, Places{}, Places{0, 1}, two}),
            "sparse matrix, starts: expected one more than there are rows, found none");
  EXPECT_EQ(refusal({3, Places{0, 1}, Places{0}, two}),
            "sparse matrix, values: expected a vector of 1 number, found f64 [2]");
  EXPECT_EQ(refusal({3, Places{0, 2}, two, two}),
            "sparse matrix, columns: expected a vector of 32-bit or 64-bit integers, found f64 [2]");
  EXPECT_THROW((void)model.predict(SparseRows{4, Places{0, 2}, Places{0, 1}, two}), ShapeMismatch);
  EXPECT_EQ(refusal({3, Places{0, 1, 1, 2}, Places{0, 2}, Cells{1, std::nan("")}}),
            "row 2, column 2: expected a finite number, found a missing value");
}

}  // namespace
}  // namespace modelkeep::testing
