#include "kernels/row_math.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/numbers.h"
#include "every_target.h"

namespace modelkeep::kernels {
namespace {

/// Calls `body` with 1, 2, ..., n for lengths on both sides of every vector size.
template <class Body>
void for_every_length(Body body) {
  testing::on_every_target([&] {
    for (std::size_t length = 1; length <= 19; ++length) {
      SCOPED_TRACE(length);
      std::vector<double> values(length);
      std::iota(values.begin(), values.end(), 1);
      body(values);
    }
  });
}

TEST(RowMath, FindsOneBadValueAnywhere) {
  for_every_length([](const std::vector<double>& values) {
    EXPECT_TRUE(all_below(values.data(), values.size(), 20));
    for (std::size_t i = 0; i < values.size(); ++i) {
      for (const double bad : {-20.0, infinity, std::nan("")}) {
        std::vector<double> spoiled = values;
        spoiled[i] = bad;
        EXPECT_FALSE(all_below(spoiled.data(), spoiled.size(), 20));
      }
    }
  });
}

TEST(RowMath, WidensFloats) {
  for_every_length([](const std::vector<double>& values) {
    const std::vector<float> floats(values.begin(), values.end());
    std::vector<double> out(values.size());
    widen(floats.data(), floats.size(), out.data());
    EXPECT_EQ(out, values);
  });
}

TEST(RowMath, DotsAndNormsMatchClosedForms) {
  for_every_length([](const std::vector<double>& values) {
    const double n = values.back();
    const double squares = n * (n + 1) * (2 * n + 1) / 6;
    std::vector<double> out(3);
    dot_rows({values.data(), 2, 0}, values.data(), values.size(), 0.5, out.data(), 2);
    EXPECT_EQ(out, (std::vector{squares + 0.5, 0.0, squares + 0.5}));
    EXPECT_EQ(row_norm(values.data(), values.size(), 1), n * (n + 1) / 2);
    EXPECT_EQ(row_norm(values.data(), values.size(), 2), std::sqrt(squares));
    EXPECT_EQ(row_norm(values.data(), values.size(), infinity), n);
  });
}

TEST(RowMath, ADotProductIsTheSameInAnyBatchAndFromFloats) {
  for_every_length([](const std::vector<double>& weights) {
    constexpr std::size_t count = 7;
    const std::size_t n = weights.size();
    std::vector<float> floats(count * n);
    for (std::size_t i = 0; i < floats.size(); ++i) floats[i] = 1 / static_cast<float>(i + 3);
    // The row before must not see it, though a whole vector is loaded across the two.
    floats[2 * n] = std::numeric_limits<float>::infinity();
    std::vector<double> alone(count);
    for (std::size_t row = 0; row < count; ++row) {
      const std::vector<double> doubles(floats.data() + row * n, floats.data() + (row + 1) * n);
      dot_rows({doubles.data(), 1, n}, weights.data(), n, 0.5, &alone[row], 1);
    }
    std::vector<double> together(count);
    dot_rows({floats.data(), count, n}, weights.data(), n, 0.5, together.data(), 1);
    EXPECT_EQ(together, alone);
  });
}

TEST(RowMath, ScalingRoundsAsScalarCodeDoes) {
  for_every_length([](const std::vector<double>& values) {
    const std::size_t n = values.size();
    const std::vector<double> tenth(n, 0.1);
    const std::vector<double> shift(n, -0.3);
    std::vector<double> out(3 * n);
    scale_rows(Scaling::subtract_divide, values.data(), 1, n, tenth.data(), shift.data(), out.data());
    scale_rows(Scaling::multiply_add, values.data(), 1, n, tenth.data(), shift.data(), &out[n]);
    divide(values.data(), n, 3, &out[2 * n]);
    for (std::size_t i = 0; i < n; ++i) {
      const volatile double product = values[i] * 0.1;
      EXPECT_EQ(out[i], (values[i] - 0.1) / -0.3);
      EXPECT_EQ(out[n + i], product - 0.3);
      EXPECT_EQ(out[2 * n + i], values[i] / 3);
    }
  });
}

TEST(RowMath, ClampKeepsNan) {
  testing::on_every_target([] {
    std::vector<double> values{-5, 0.5, 5, std::nan("")};
    clamp(values.data(), values.size(), 0, 1);
    EXPECT_TRUE(std::isnan(values.back()));
    values.pop_back();
    EXPECT_EQ(values, (std::vector{0.0, 0.5, 1.0}));
  });
}

TEST(RowMath, KernelFunctionsMatchTheStandardLibrary) {
  for_every_length([](const std::vector<double>& values) {
    std::vector<double> grown = values;
    std::vector<double> raised = values;
    scaled_exp(grown.data(), grown.size(), -0.25);
    scaled_power(raised.data(), raised.size(), -0.5, 1, 5);
    for (std::size_t i = 0; i < values.size(); ++i) {
      EXPECT_DOUBLE_EQ(grown[i], std::exp(-0.25 * values[i]));
      EXPECT_EQ(raised[i], std::pow(1 - 0.5 * values[i], 5));
    }
  });
}

}  // namespace
}  // namespace modelkeep::kernels
