#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/dense.h"

// Products of sparse input rows with dense weights, and the checks that such rows need. A product has the
// same bits as that of dense.h or row_math.h on the same rows with their zeros spelled out, provided that the
// weights are finite: it adds the same terms in the same order, less those that are zero.
namespace modelkeep::kernels {

/// Row i has the entries from starts[i] - starts[0] up to starts[i + 1] - starts[0], by ascending column.
struct ListedRows {
  const std::size_t* starts = nullptr;
  std::size_t count = 0;
  const std::uint32_t* columns = nullptr;
  const double* values = nullptr;
};

/// out[i * out_stride] = row i · weights + bias. It takes the arguments of the dense `dot_rows`.
void dot_rows(const ListedRows& rows, const double* weights, std::size_t depth, double bias, double* out,
              std::size_t out_stride);

/// out = rows x weights + bias, with no gaps between the rows of `out`.
void multiply(const ListedRows& rows, const PackedMatrix<double>& weights, double* out);
/// The same in float, to which each of the rows' values is first rounded.
void multiply(const ListedRows& rows, const PackedMatrix<float>& weights, float* out);

/// How many of the columns are no greater than the one before them.
[[nodiscard]] std::size_t count_falls(const std::uint32_t* columns, std::size_t count);
[[nodiscard]] std::uint32_t largest_column(const std::uint32_t* columns, std::size_t count);
/// Whether any value is a zero of either sign.
[[nodiscard]] bool has_zero(const double* values, std::size_t count);

}  // namespace modelkeep::kernels
