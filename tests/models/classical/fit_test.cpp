#include "modelkeep/fit.h"

#include <gtest/gtest.h>

#include <cmath>

#include "models/classical/examples.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

Numbers numbers(const Model& model, const char* field) {
  return model.fields().at(field).tensor().to_doubles();
}

TEST(FitLinear, FitsALineWithAndWithoutAnIntercept) {
  const Numbers x{0, 1, 2, 3};
  const Numbers y{1, 3, 2, 6};
  const Model line = fit_linear(x, y);
  EXPECT_TRUE(all_close(line.predict(Numbers{0, 10}).to_doubles(), Numbers{0.9, 14.9}, 1e-14));
  const Model through_origin = fit_linear(x, y, {.fit_intercept = false});
  EXPECT_TRUE(all_close(numbers(through_origin, "coefficients"), Numbers{25.0 / 14}, 1e-14));
  EXPECT_FALSE(through_origin.fields().contains("intercepts"));
}

TEST(FitLinear, LeavesResidualsAtRightAnglesToEveryColumn) {
  std::mt19937 engine(4);
  constexpr std::size_t rows = 2500;
  const Tensor x = random_tensor({rows, 6}, engine);
  const Tensor y = random_tensor({rows, 2}, engine);
  const Numbers predicted = fit_linear(x, y).predict(x).to_doubles();
  Numbers products(2 * 7);
  for (std::size_t i = 0; i < predicted.size(); ++i) {
    const double residual = y.values<double>()[i] - predicted[i];
    for (std::size_t j = 0; j < 7; ++j)
      products[i % 2 * 7 + j] += residual * (j < 6 ? x.values<double>()[i / 2 * 6 + j] : 1);
  }
  EXPECT_TRUE(all_close(products, Numbers(2 * 7), 1e-10));
}

TEST(FitLinear, CopesWithAnyUnitsAndOffsets) {
  std::vector<Numbers> rows;
  Numbers targets;
  for (int i = 0; i < 50; ++i) {
    rows.push_back({1.7e9 + i, 1e-200 * (i % 7), 1e200 * (i % 3)});
    targets.push_back(2.0 * i + 3 * (i % 7) - (i % 3));
  }
  const Numbers found = numbers(fit_linear(matrix_of(rows), targets), "coefficients");
  EXPECT_TRUE(all_close(Numbers{found[0], found[1] * 1e-200, found[2] * 1e200}, Numbers{2, 3, -1}, 1e-9));
}

TEST(FitLinear, WarnsOfColumnsThatAddNothingAndStillFits) {
  std::vector<Numbers> rows;
  Numbers targets;
  for (int i = 0; i < 3000; ++i) {
    const double celsius = 20 + std::sin(i);
    rows.push_back({celsius, celsius * 1.8 + 32, celsius + 273.15, 0.1});
    targets.push_back(3 * celsius + std::cos(7 * i));
  }
  std::string warning;
  const LinearFitOptions options{.work = {.on_warning = [&](std::string_view text) { warning = text; }}};
  const Model model = fit_linear(matrix_of(rows), targets, options);
  EXPECT_TRUE(warning.starts_with("the rows fix only 1 of 4 coefficients")) << warning;
  EXPECT_NEAR(model.predict(Numbers{21, 69.8, 294.15, 0.1}).to_doubles()[0], 63, 0.01);
  EXPECT_EQ(fit_linear(matrix_of({{1, 2}}), Numbers{5}).predict(Numbers{3, 4}), vector_of({5}));
}

TEST(FitLinear, KeepsTheNamesOfTables) {
  const Column a{"a", vector_of({0, 1, 0})};
  const Column b{"b", vector_of({0, 0, 1})};
  const Model model = fit_linear(Table({a, b}), Table({{"y", vector_of({1, 3, 6})}}));
  EXPECT_TRUE(all_close(model.predict(Table({b, a})).to_doubles(), Numbers{1, 3, 6}, 1e-14));
  EXPECT_EQ(model.output_names("predict", 1), std::vector<std::string>{"y"});
}

TEST(FitLinear, RefusesWhatCannotBeFitted) {
  EXPECT_THROW((void)fit_linear(Numbers{}, Numbers{}), InvalidInput);
  EXPECT_THROW((void)fit_linear(Numbers{1, 2}, Numbers{1}), ShapeMismatch);
  EXPECT_THROW((void)fit_linear(Numbers{1, NAN}, Numbers{1, 2}), InvalidCell);
  EXPECT_THROW((void)fit_linear(Numbers{1, 2}, Numbers{1, HUGE_VAL}), InvalidCell);
  EXPECT_EQ(error_of<InvalidInput>([] { return fit_linear(Numbers{0, 1e-300}, Numbers{0, 1e300}); }),
            "the coefficients are too large for a double; rescale the columns");
}

}  // namespace
}  // namespace modelkeep::testing
