#pragma once

#include <cstdint>
#include <span>

namespace modelkeep::kernels {

enum class Elementary : std::uint8_t {
  // These are within a few units in the last place of the C library's results, and several times as fast.
  log,
  log1p,
  log2,
  log10,
  exp,
  expm1,
  sin,
  cos,
  tanh,
  // These are exact.
  sqrt,
  floor,
  ceil,
  trunc,
  rint,
};

/// Replaces each value by a function of it. Zeros, infinities, NaN and values outside the function's domain
/// give what the C library gives. A result does not depend on its position in the array.
void evaluate_each(Elementary function, std::span<double> values);

/// Takes the square root of each value in float, and writes it as a double.
void widened_roots(std::span<const float> values, double* out);

}  // namespace modelkeep::kernels
