#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace modelkeep::kernels {

/// A sparse matrix in the CSR layout: row r has the entries from offsets[r] up to offsets[r + 1].
struct CompressedRows {
  std::span<const std::int32_t> offsets;
  std::span<const std::int32_t> columns;
  std::span<const double> values;
};

/// A square sparse matrix laid out for repeated products with a vector (sliced ELLPACK).
///
/// Eight rows make a slice and are multiplied together, one in each SIMD lane. A slice is stored as a run of
/// steps: step k holds the k-th entry of each row, or padding if the row is shorter. To keep padding rare,
/// each band of 128 consecutive rows is sorted by length before it is cut into slices. Bands are also the
/// unit that threads can share.
class SparseMatrix {
 public:
  static constexpr std::size_t band_height = 128;
  static constexpr std::size_t slice_height = 8;

  struct Slice {
    std::size_t begin = 0;
    std::uint32_t steps = 0;
    std::uint32_t row_count = 0;
    std::array<std::uint8_t, slice_height> rows = {};  ///< Counted from the start of the band.
  };
  struct alignas(64) Values {
    std::array<double, slice_height> of_lane = {};
  };
  template <class Index>
  using Columns = std::array<Index, slice_height>;

  explicit SparseMatrix(const CompressedRows& rows);

  /// Adds one band of this * x to `out`, which starts at the band's first row.
  /// `x` must have one more value than the matrix has columns, and that value must be zero.
  void add_band_product(std::size_t band, const double* x, double* out) const;

 private:
  template <class Index>
  void fill(const CompressedRows& rows, std::vector<Columns<Index>>& columns);

  std::vector<Slice> slices_;
  std::vector<Values> values_;
  // One of the two is in use. Narrow indices keep more of the matrix in cache.
  std::vector<Columns<std::uint16_t>> narrow_columns_;
  std::vector<Columns<std::uint32_t>> wide_columns_;
};

}  // namespace modelkeep::kernels
