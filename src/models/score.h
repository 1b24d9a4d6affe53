#pragma once

#include "modelkeep/tensor.h"

namespace modelkeep {

// Both throw ShapeMismatch unless `targets` has a value for each prediction.

/// The share of rows whose labels all match.
[[nodiscard]] double accuracy(const TensorView& predicted, const TensorView& targets);
/// The mean of each output's R². An output whose targets never vary scores 1 if met exactly, else 0.
[[nodiscard]] double r_squared(const TensorView& predicted, const TensorView& targets);

}  // namespace modelkeep
