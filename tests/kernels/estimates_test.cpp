#include "kernels/estimates.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "every_target.h"

namespace modelkeep::kernels {
namespace {

using testing::on_every_target;

template <class T>
void expect_centered(std::size_t width) {
  constexpr std::size_t count = 3;
  std::vector<T> rows(count * width);
  std::vector<float> center(width);
  std::vector<float> expected(rows.size() + 1, -1);
  std::vector<float> expected_squares(count);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    center[i % width] = static_cast<float>(1000 + (i % width));
    expected[i] = static_cast<float>(i % 7) - 3;
    rows[i] = center[i % width] + expected[i];
    expected_squares[i / width] += expected[i] * expected[i];
  }
  on_every_target([&] {
    std::vector<float> squares(count);
    for (float* const wanted : {squares.data(), static_cast<float*>(nullptr)}) {
      std::vector<float> found(expected.size(), -1);
      center_as_floats(StridedRows<T>{rows.data(), count, width}, center.data(), found.data(), wanted);
      EXPECT_EQ(found, expected) << width;
    }
    EXPECT_EQ(squares, expected_squares) << width;
  });
}

TEST(Estimates, RowsOfEveryWidthAreCenteredAndStayInBounds) {
  for (std::size_t width = 1; width <= 35; ++width) {
    expect_centered<float>(width);
    expect_centered<double>(width);
  }
}

TEST(Estimates, DoublesAreRoundedOnlyAfterTheSubtraction) {
  const std::vector<double> row(9, 0x1p30 + 0.25);
  const std::vector<float> center(9, 0x1p30F);
  on_every_target([&] {
    std::vector<float> found(9);
    center_as_floats(StridedRows<double>{row.data(), 1, 9}, center.data(), found.data(), nullptr);
    EXPECT_EQ(found, std::vector<float>(9, 0.25F));
  });
}

std::size_t clear_minimum(const std::vector<float>& row, float margin) {
  std::size_t found = 0;
  clear_minimums({row.data(), 1, row.size()}, &margin, &found);
  return found;
}

TEST(Estimates, AMinimumIsClearOnlyIfNoOtherValueIsWithinTheMargin) {
  on_every_target([] {
    for (const std::size_t width : {8UL, 24UL, 32UL, max_minimum_columns}) {
      for (const std::size_t least : {0UL, 5UL, width - 1}) {
        std::vector<float> row(width, 3);
        row[least] = -1;
        row[(least + 1) % width] = 1;
        EXPECT_EQ(clear_minimum(row, 1.5F), least);
        for (const float margin : {2.0F, 100.0F, std::numeric_limits<float>::quiet_NaN()})
          EXPECT_EQ(clear_minimum(row, margin), no_clear_minimum);
      }
    }
    std::vector<float> overflowed(8, std::numeric_limits<float>::quiet_NaN());
    overflowed.back() = 0;
    EXPECT_EQ(clear_minimum(overflowed, std::numeric_limits<float>::infinity()), no_clear_minimum);
  });
}

TEST(Estimates, PowersAreWithinTheirStatedError) {
  constexpr std::size_t count = 1U << 16U;
  const auto exponent = [](std::size_t i) { return -64 + static_cast<float>(i) * 0x1p-10F; };
  const std::vector<float> weights(2 * count);
  on_every_target([&] {
    std::vector<float> values(count);
    for (std::size_t i = 0; i < count; ++i) values[i] = exponent(i);
    const float shift = 1;
    std::vector<double> sums(2);
    weigh_powers({values.data(), 1, count, &shift}, {weights.data(), 2, count}, sums.data(), 2);
    for (std::size_t i = 0; i < count; ++i) {
      const double exact = std::exp2(double{std::max(exponent(i) + shift, least_exponent)});
      ASSERT_NEAR(values[i] / exact, 1, power_error) << exponent(i);
    }
  });
}

TEST(Estimates, EachRowOfWeightsAddsToItsOwnSum) {
  on_every_target([] {
    for (const std::size_t width : {8UL, 32UL}) {
      std::vector<float> values(2 * width, 1);
      std::vector<float> weights(3 * width);
      for (std::size_t k = 0; k < 3; ++k) weights[(k * width) + width - 1 - k] = static_cast<float>(k + 1);
      const std::vector<float> shifts{0, 2};
      std::vector<double> sums(8, 100);
      weigh_powers({values.data(), 2, width, shifts.data()}, {weights.data(), 3, width}, sums.data(), 4);
      EXPECT_EQ(sums, (std::vector<double>{102, 104, 106, 100, 108, 116, 124, 100}));
    }
  });
}

}  // namespace
}  // namespace modelkeep::kernels
