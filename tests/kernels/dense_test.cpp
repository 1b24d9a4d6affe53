#include "kernels/dense.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "every_target.h"

namespace modelkeep::kernels {
namespace {

using testing::on_every_target;

template <class T>
std::vector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<T> uniform(-1, 1);
  std::vector<T> values(count);
  for (T& value : values) value = uniform(engine);
  return values;
}

template <class T>
void expect_product(std::size_t rows, std::size_t depth, std::size_t columns, bool accumulate) {
  SCOPED_TRACE(::testing::Message() << rows << " x " << depth << " x " << columns);
  const std::size_t stride = columns + 1;
  const auto x = random_values<T>(rows * depth, 1);
  const auto w = random_values<T>(depth * columns, 2);
  const auto bias = random_values<T>(columns, 3);
  const auto before = random_values<T>(rows * stride, 4);
  std::vector<double> expected(before.begin(), before.end());
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < columns; ++j) {
      double sum = double{bias[j]} + (accumulate ? before[i * stride + j] : 0);
      for (std::size_t k = 0; k < depth; ++k) sum += double{x[i * depth + k]} * w[k * columns + j];
      expected[i * stride + j] = accumulate ? std::tanh(sum) : std::max(sum, 0.0);
    }
  }
  const auto packed = PackedMatrix<T>::from_rows(w.data(), depth, columns, bias.data());
  const double tolerance = std::numeric_limits<T>::epsilon() * static_cast<double>(depth + 8);
  on_every_target([&] {
    auto out = before;
    multiply({x.data(), rows, depth}, packed, out.data(), stride,
             {{accumulate ? Function::tanh : Function::relu}, accumulate});
    for (std::size_t i = 0; i < out.size(); ++i) ASSERT_NEAR(out[i], expected[i], tolerance) << i;
  });
}

TEST(DenseProduct, MatchesPlainLoopsAndLeavesGapsAlone) {
  for (const std::size_t rows : {0U, 1U, 2U, 5U, 13U}) {
    for (const std::size_t depth : {0U, 1U, 19U, 1030U}) {
      for (const std::size_t columns : {1U, 10U, 16U, 49U, 243U}) {
        expect_product<float>(rows, depth, columns, rows % 2 == 0);
        expect_product<double>(rows, depth, columns, rows % 2 == 1);
      }
    }
  }
}

TEST(DenseProduct, RowGivesTheSameBitsAloneAndInABatch) {
  constexpr std::size_t rows = 11, depth = 1100, columns = 77;
  const auto x = random_values<float>(rows * depth, 1);
  const auto w = random_values<float>(depth * columns, 2);
  const auto packed = PackedMatrix<float>::from_transposed(w.data(), columns, depth, w.data());
  on_every_target([&] {
    std::vector<float> together(rows * columns), alone(rows * columns);
    multiply({x.data(), rows, depth}, packed, together.data(), columns, {{Function::sigmoid}});
    for (std::size_t i = 0; i < rows; ++i) {
      multiply({&x[i * depth], 1, depth}, packed, &alone[i * columns], columns, {{Function::sigmoid}});
    }
    EXPECT_EQ(together, alone);
  });
}

TEST(DenseProduct, ReadsTransposedWeightsAndRowsThroughOffsets) {
  const std::vector<double> x{1, 10, 100, 1000}, w{1, 2, 3, 4};
  const std::vector<std::uint32_t> row_offsets{1, 0}, depth_offsets{0, 2};
  const auto packed = PackedMatrix<double>::from_transposed(w.data(), 2, 2);
  on_every_target([&] {
    std::vector<double> out(4);
    multiply({x.data(), 2, 0, row_offsets.data(), depth_offsets.data()}, packed, out.data(), 2);
    EXPECT_EQ(out, (std::vector<double>{2010, 4030, 201, 403}));
  });
}

TEST(DenseProduct, AccumulatesTransposedAndSymmetricProducts) {
  constexpr std::size_t rows = 261, columns = 275, few = 3;
  const auto values = random_values<double>(rows * columns, 1);
  std::vector<double> expected(columns * columns, 1);
  for (std::size_t k = 0; k < rows; ++k) {
    const double* row = &values[k * columns];
    for (std::size_t i = 0; i < columns; ++i) {
      for (std::size_t j = 0; j < columns; ++j) expected[i * columns + j] += row[i] * row[j];
    }
  }
  const MatrixView a{values.data(), rows, columns, columns};
  on_every_target([&] {
    std::vector<double> gram(columns * columns, 1), cross(columns * few, 1);
    add_gram_upper(a, gram.data(), columns, 0, 101);
    add_gram_upper(a, gram.data(), columns, 101, columns);
    add_transposed_product(a, {values.data(), rows, few, columns}, cross.data(), few);
    for (std::size_t i = 0; i < columns; ++i) {
      for (std::size_t j = i; j < columns; ++j) {
        ASSERT_NEAR(gram[i * columns + j], expected[i * columns + j], 1e-12);
      }
      for (std::size_t j = 0; j < few; ++j) {
        ASSERT_NEAR(cross[i * few + j], expected[i * columns + j], 1e-12);
      }
    }
  });
}

}  // namespace
}  // namespace modelkeep::kernels
