#pragma once

#include <cstddef>

namespace modelkeep::kernels {

/// Functions of one value. Each keeps NaN unless its name says otherwise, and is within a few
/// units in the last place (of x, for those that multiply x by a gate) over the whole range.
enum class Function {
  identity,
  relu,
  relu_nan_to_zero,
  leaky_relu,  ///< x, or alpha x below zero
  elu,         ///< x, or alpha (exp(x) - 1) below zero
  selu,
  sigmoid,
  hard_sigmoid,  ///< clamp(x + 3, 0, 6) / 6
  tanh,
  softplus,
  softsign,
  silu,       ///< x sigmoid(x)
  mish,       ///< x tanh(softplus(x))
  gelu,       ///< x times the normal distribution function
  gelu_tanh,  ///< its usual approximation
  clamp,      ///< x, but no further than alpha from zero
  exp,
};

struct Activation {
  Function function = Function::identity;
  double alpha = 0;
};

/// Replaces each value by its activation. A result does not depend on its position in the array.
void activate(Activation activation, float* values, std::size_t count);
void activate(Activation activation, double* values, std::size_t count);

/// Replaces each row of a dense row-major matrix by exp(x - max) over the sum of those.
/// A row that holds NaN or +infinity, or only -infinity, becomes NaN.
void softmax_rows(float* values, std::size_t rows, std::size_t columns);
void softmax_rows(double* values, std::size_t rows, std::size_t columns);

}  // namespace modelkeep::kernels
