#include "kernels/sparse_points.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "core/numbers.h"
#include "every_target.h"

namespace modelkeep::kernels {
namespace {

constexpr std::size_t width = 300;

/// Rows of a few values each, in both layouts. They repeat the same three values, so distances often tie but
/// for their rounding. The first row is empty.
struct FewValues {
  FewValues(std::size_t count, double scale, unsigned seed) : dense(count * width) {
    std::mt19937 engine(seed);
    for (std::size_t cell = 0; cell < dense.size(); ++cell) {
      if (cell >= width && engine() % 60 == 0) {
        dense[cell] = scale * ((static_cast<double>(engine() % 3) * 0.3) - 0.2);
        columns.push_back(static_cast<std::uint32_t>(cell % width));
        values.push_back(dense[cell]);
      }
      if (cell % width == width - 1) starts.push_back(values.size());
    }
  }

  [[nodiscard]] std::size_t count() const { return starts.size() - 1; }
  [[nodiscard]] ListedRows listed() const { return {starts.data(), count(), columns.data(), values.data()}; }
  [[nodiscard]] StridedRows<double> strided() const { return {dense.data(), count(), width}; }

  std::vector<double> dense;
  std::vector<std::size_t> starts = {0};
  std::vector<std::uint32_t> columns;
  std::vector<double> values;
};

void expect_dense_bits(const FewValues& rows, const FewValues& stored, Norm norm) {
  const Points packed = Points::from_transposed(stored.dense.data(), stored.count(), width);
  const SparsePoints points(stored.dense.data(), stored.count(), width);
  std::vector<double> expected(rows.count() * stored.count());
  std::vector<double> found(expected.size());
  distance_sums(rows.strided(), packed, norm, expected.data(), stored.count());
  points.distance_sums(rows.listed(), norm, found.data());
  EXPECT_EQ(found, expected);
  for (const auto& [k, limit] : {std::pair{1UL, infinity}, {5, infinity}, {5, 0.3}}) {
    std::vector<Neighbor> scanned(rows.count() * k);
    std::vector<Neighbor> searched(scanned.size());
    scan_nearest(rows.strided(), packed, norm, k, limit, scanned.data());
    points.nearest(rows.listed(), norm, k, limit, searched.data());
    EXPECT_EQ(searched, scanned);
  }
}

TEST(SparsePoints, SumsAndNeighborsHaveTheBitsOfDenseRows) {
  for (const double scale : {1.0, 1e-160, 1e160}) {
    const FewValues rows(12, scale, 1);
    const FewValues stored(43, scale, 2);
    testing::on_every_target([&] {
      for (const double power : {2.0, 1.0, 3.0, infinity}) expect_dense_bits(rows, stored, {power});
    });
  }
}

}  // namespace
}  // namespace modelkeep::kernels
