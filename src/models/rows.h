#pragma once

#include <cstddef>
#include <optional>

#include "modelkeep/model.h"

namespace modelkeep {

/// Puts a caller's rows in the form that a Predictor takes: an f64 or f32 matrix of `inputs.width` columns.
/// The result borrows from `rows` where it can. With `keep_shape`, a tensor's shape is left as it is.
/// Throws ShapeMismatch for a wrong width and InvalidInput for a missing column or for text.
[[nodiscard]] Tensor as_matrix(const Rows& rows, const Inputs& inputs, bool keep_shape = false);

/// Likewise, as the columns of `inputs` in their order and of their types.
[[nodiscard]] Table as_table(const Rows& rows, const Inputs& inputs);

/// Throws InvalidCell for the first NaN or infinity of an f64 or f32 matrix.
void require_finite(const TensorView& matrix);

}  // namespace modelkeep
