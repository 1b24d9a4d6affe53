#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/transpose.h"
#include "modelkeep/tensor.h"

namespace modelkeep::reservoir {

using kernels::MatrixView;
using kernels::transposed_tensor;
using kernels::view_of;

/// A row-major matrix that owns its values and can change them. A new one is filled with zeros.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns);
  /// A square of zeros. If `side` exceeds the limit, it throws an InvalidInput that says what needed it.
  static Matrix square(std::size_t side, std::string_view purpose);
  static Matrix copy_of(const MatrixView& source);
  static Matrix transpose_of(const MatrixView& source);

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] double* row(std::size_t index) { return values_.data() + (index * columns_); }
  [[nodiscard]] const double* row(std::size_t index) const { return values_.data() + (index * columns_); }
  [[nodiscard]] std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] MatrixView view() const { return {values_.data(), rows_, columns_, columns_}; }

  void add_to_diagonal(double value);
  /// Copies the upper triangle over the lower.
  void mirror();

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double> values_;
};

/// A copy of the matrix as an f64 tensor of rank 2.
[[nodiscard]] Tensor tensor_of(const Matrix& matrix);
[[nodiscard]] bool all_finite(std::span<const double> values);

[[nodiscard]] inline std::span<const double> row_of(const MatrixView& matrix, std::size_t index) {
  return {matrix.values + (index * matrix.stride), matrix.columns};
}
[[nodiscard]] inline MatrixView rows_of(const MatrixView& matrix, std::size_t first, std::size_t count) {
  return {matrix.values + (first * matrix.stride), count, matrix.columns, matrix.stride};
}

}  // namespace modelkeep::reservoir
