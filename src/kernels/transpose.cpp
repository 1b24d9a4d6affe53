#include "kernels/transpose.h"

#include <algorithm>

#include "core/buffer.h"

namespace modelkeep::kernels {

MatrixView view_of(const TensorView& matrix) {
  return {matrix.values<double>().data(), matrix.shape()[0], matrix.shape()[1], matrix.shape()[1]};
}

void transpose(const MatrixView& source, double* out) {
  // Reading down a column touches a cache line in every row. Taking a few rows at a time keeps those lines
  // loaded until the next column needs them.
  constexpr std::size_t rows_at_once = 32;
  if (source.columns == 0) return;
  for (std::size_t first = 0; first < source.rows; first += rows_at_once) {
    const std::size_t end = std::min(first + rows_at_once, source.rows);
    for (std::size_t column = 0; column < source.columns; ++column) {
      for (std::size_t row = first; row < end; ++row) {
        out[(column * source.rows) + row] = source.values[(row * source.stride) + column];
      }
    }
  }
}

Tensor transposed_tensor(const MatrixView& source) {
  TensorBuffer<double> result({source.columns, source.rows});
  transpose(source, result.data());
  return std::move(result).finish();
}

}  // namespace modelkeep::kernels
