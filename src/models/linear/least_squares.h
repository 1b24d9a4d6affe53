#pragma once

#include <cstddef>
#include <vector>

#include "modelkeep/tensor.h"

namespace modelkeep {

struct LeastSquares {
  std::vector<double> coefficients;  ///< Row-major [targets, features].
  std::vector<double> intercepts;
  std::size_t rank = 0;  ///< Less than the number of features if columns depend on each other.
};

/// Solves ordinary least squares. Both arguments are f64 or f32 matrices of finite values with the same
/// number of rows, which is at least one.
///
/// It takes the QR factorisation of the rows, a block at a time, so memory does not grow with their number.
/// Solving the normal equations would be simpler, but squares the condition number.
[[nodiscard]] LeastSquares solve_least_squares(const TensorView& features, const TensorView& targets,
                                               bool with_intercept);

}  // namespace modelkeep
