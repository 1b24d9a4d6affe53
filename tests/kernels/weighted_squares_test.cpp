#include "kernels/weighted_squares.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "every_target.h"

namespace modelkeep::kernels {
namespace {

TEST(WeightedSquares, AreRightForEveryWidthAndEveryRowOfATile) {
  constexpr std::size_t rows = 7;
  constexpr std::size_t count = 3;
  testing::on_every_target([] {
    for (std::size_t width = 1; width <= 19; ++width) {
      // Whole numbers add up exactly in any order.
      std::vector<double> values(rows * width);
      std::vector<double> centers(count * width);
      std::vector<double> weights(count * width);
      std::iota(values.begin(), values.end(), -20);
      std::iota(centers.rbegin(), centers.rend(), 1);
      std::iota(weights.begin(), weights.end(), -5);
      std::vector<double> expected(rows * count);
      for (std::size_t i = 0; i < rows * count * width; ++i) {
        const std::size_t row = i / (count * width);
        const std::size_t stored = i % (count * width);
        const double difference = values[(row * width) + (i % width)] - centers[stored];
        expected[i / width] += weights[stored] * difference * difference;
      }
      std::vector<double> found(rows * count);
      weighted_squares({values.data(), rows, width}, centers.data(), weights.data(), count, found.data());
      EXPECT_EQ(found, expected) << "width " << width;
    }
  });
}

}  // namespace
}  // namespace modelkeep::kernels
