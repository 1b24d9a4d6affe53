// The example that docs/sparse.md quotes.

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "modelkeep/model.h"

TEST(SparseGuide, PassesTwoRowsOfAWideMatrix) {
  std::vector<double> weights(100000);
  std::iota(weights.begin(), weights.end(), 0);
  const modelkeep::Model model("linear_regressor", {{"coefficients", weights}});

  const std::vector<int> starts = {0, 2, 3};
  const std::vector<int> columns = {7, 90000, 12};
  const std::vector<double> values = {1.5, 2.0, 1.0};
  const modelkeep::Tensor answers = model.predict(modelkeep::SparseRows{100000, starts, columns, values});
  EXPECT_EQ(answers.to_doubles(), (std::vector{180010.5, 12.0}));
}
