#include "kernels/sparse.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>

#include "kernels/every_target.h"
#include "kernels/leaky_tanh.h"
#include "kernels/vectors.h"
#include "support/checks.h"

namespace modelkeep::kernels {
namespace {

using testing::all_close;
using testing::on_every_target;

std::vector<double> random_values(std::size_t count, std::mt19937& random) {
  std::vector<double> values(count);
  for (double& value : values) value = std::uniform_real_distribution(-1.0, 1.0)(random);
  return values;
}

TEST(SparseMatrix, MatchesAPlainProductOnEveryTarget) {
  std::mt19937 random(1);
  // The last two sizes lie on either side of the change to wide indices.
  for (const std::size_t size : {1, 7, 8, 9, 128, 300, 65'535, 65'536}) {
    std::vector<std::int32_t> offsets = {0};
    std::vector<std::int32_t> columns;
    for (std::size_t row = 0; row < size; ++row) {
      const std::size_t stride = 1 + (row == 3 ? 0 : size / (1 + (random() % 4)));
      for (std::size_t column = random() % (size + 1); column < size; column += stride) {
        columns.push_back(static_cast<std::int32_t>(column));
      }
      offsets.push_back(static_cast<std::int32_t>(columns.size()));
    }
    const std::vector<double> values = random_values(columns.size(), random);
    std::vector<double> x = random_values(size, random);
    // Padding must not spread this to rows that do not use it.
    if (size > 1) x[0] = std::numeric_limits<double>::quiet_NaN();
    x.push_back(0);
    const std::vector<double> start = random_values(size, random);
    std::vector<double> expected = start;
    for (std::size_t row = 0; row < size; ++row) {
      for (auto entry = offsets[row]; entry < offsets[row + 1]; ++entry)
        expected[row] += values[entry] * x[columns[entry]];
    }
    const SparseMatrix matrix({offsets, columns, values});
    on_every_target([&] {
      std::vector<double> out = start;
      for (std::size_t first = 0; first < size; first += SparseMatrix::band_height)
        matrix.add_band_product(first / SparseMatrix::band_height, x.data(), &out[first]);
      EXPECT_TRUE(all_close(out, expected, 1e-12)) << size;
    });
  }
}

TEST(LeakyTanh, IsWithinAFewUnitsInTheLastPlaceOnEveryTarget) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> drive = {0, 1e-310, 19, 20, 400, 1e308, infinity, -infinity};
  for (int step = 0; step < 14'900; ++step) {
    const double size = 1e-18 * std::pow(1.003, step);
    drive.insert(drive.end(), {size, -size});
  }
  drive.push_back(std::nan(""));
  const std::vector<double> ones(drive.size(), 1), quarters(drive.size(), 0.25);
  on_every_target([&] {
    std::vector<double> plain(drive.size()), leaked(drive.size());
    leaky_tanh(drive.data(), ones.data(), ones.data(), plain.data(), drive.size());
    leaky_tanh(drive.data(), quarters.data(), ones.data(), leaked.data(), drive.size());
    EXPECT_TRUE(std::isnan(plain.back()));
    for (std::size_t i = 0; i + 1 < drive.size(); ++i) {
      ASSERT_NEAR(plain[i], std::tanh(drive[i]), 1e-15 * std::abs(plain[i])) << drive[i];
      ASSERT_LE(std::abs(plain[i]), 1) << drive[i];
      ASSERT_NEAR(leaked[i], (0.25 * plain[i]) + 0.75, 3e-16) << drive[i];
    }
  });
}

TEST(Vectors, MatchPlainLoopsOnEveryTarget) {
  std::mt19937 random(2);
  for (std::size_t size = 1; size < 36; ++size) {
    const auto x = random_values(size, random);
    const auto y = random_values(size, random);
    const auto shares = random_values(size, random);
    std::vector<double> scaled(size);
    std::vector<double> blended(size);
    double product = 0;
    for (std::size_t i = 0; i < size; ++i) {
      product += x[i] * y[i];
      scaled[i] = y[i] + (0.3 * x[i]);
      blended[i] = (shares[i] * y[i]) + ((1 - shares[i]) * x[i]);
    }
    on_every_target([&] {
      EXPECT_NEAR(dot(x.data(), y.data(), size), product, 1e-14);
      auto out = y;
      add_scaled(0.3, x.data(), out.data(), size);
      EXPECT_TRUE(all_close(out, scaled, 1e-15));
      out = y;
      blend(shares.data(), x.data(), out.data(), size);
      EXPECT_TRUE(all_close(out, blended, 1e-15));
    });
  }
}

TEST(SymmetricMatrix, UsesOnlyTheUpperTriangleOnEveryTarget) {
  std::mt19937 random(3);
  for (std::size_t size = 1; size < 36; ++size) {
    const auto matrix = random_values(size * size, random);
    const auto x = random_values(size, random);
    std::vector<double> product(size);
    std::vector<double> updated = matrix;
    double magnitude = 0;
    for (std::size_t i = 0; i < size; ++i) {
      for (std::size_t j = 0; j < size; ++j) {
        product[i] += matrix[(std::min(i, j) * size) + std::max(i, j)] * x[j];
        if (j < i) continue;
        magnitude += std::abs(matrix[(i * size) + j]);
        updated[(i * size) + j] = (1.5 * matrix[(i * size) + j]) - (0.7 * x[i] * x[j]);
      }
    }
    on_every_target([&] {
      std::vector<double> out(size, 9);
      EXPECT_NEAR(symmetric_product(matrix.data(), size, x.data(), out.data()), magnitude, 1e-11);
      EXPECT_TRUE(all_close(out, product, 1e-14));
      out = matrix;
      symmetric_update(out.data(), size, 1.5, -0.7, x.data());
      EXPECT_TRUE(all_close(out, updated, 1e-15));
    });
  }
}

}  // namespace
}  // namespace modelkeep::kernels
