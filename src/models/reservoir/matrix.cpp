#include "models/reservoir/matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/sizes.h"
#include "kernels/row_math.h"
#include "modelkeep/error.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t max_square_side = 32'768;
constexpr std::size_t max_values = std::size_t{1} << 34U;

}  // namespace

Matrix::Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns) {
  if (checked_product(rows, columns).value_or(any_extent) > max_values) {
    throw InvalidInput(fmt::format("this needs a matrix of {} by {} values, and the limit is {} in all", rows,
                                   columns, max_values));
  }
  values_.resize(rows * columns);
}

Matrix Matrix::square(std::size_t side, std::string_view purpose) {
  if (side > max_square_side) {
    throw InvalidInput(fmt::format("{} needs a square matrix of side {}, and the limit is {}", purpose, side,
                                   max_square_side));
  }
  return {side, side};
}

Matrix Matrix::copy_of(const MatrixView& source) {
  Matrix copy(source.rows, source.columns);
  for (std::size_t i = 0; i < source.rows; ++i) std::ranges::copy(row_of(source, i), copy.row(i));
  return copy;
}

Matrix Matrix::transpose_of(const MatrixView& source) {
  Matrix result(source.columns, source.rows);
  kernels::transpose(source, result.values_.data());
  return result;
}

void Matrix::add_to_diagonal(double value) {
  for (std::size_t i = 0; i < rows_; ++i) row(i)[i] += value;
}

void Matrix::mirror() {
  for (std::size_t i = 0; i < rows_; ++i) {
    for (std::size_t j = 0; j < i; ++j) row(i)[j] = row(j)[i];
  }
}

Tensor tensor_of(const Matrix& matrix) {
  return Tensor(TensorView(matrix.values().data(), {matrix.rows(), matrix.columns()}));
}

bool all_finite(std::span<const double> values) {
  return kernels::all_below(values.data(), values.size(), std::numeric_limits<double>::infinity());
}

}  // namespace modelkeep::reservoir
