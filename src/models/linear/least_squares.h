#pragma once

#include <cstddef>
#include <vector>

#include "modelkeep/tensor.h"

namespace modelkeep {

struct LeastSquares {
  std::vector<double> coefficients;  ///< Row-major [targets, features].
  std::vector<double> intercepts;
  std::size_t rank = 0;
};

/// For finite f64 or f32 matrices with the same rows, at least one. It factorises the rows themselves, a
/// block at a time: the normal equations would square the condition number.
[[nodiscard]] LeastSquares solve_least_squares(const TensorView& features, const TensorView& targets,
                                               bool with_intercept);

}  // namespace modelkeep
