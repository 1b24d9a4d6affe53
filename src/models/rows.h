#pragma once

// Checks a caller's rows against what a model takes, and puts them in the model's order.

#include "modelkeep/model.h"
#include "models/cell_types.h"

namespace modelkeep {

/// The rows as one f64 or f32 matrix of `inputs.width` columns, which points into `rows` where it can. With
/// `keep_shape`, a tensor's shape is left as it is. Throws ShapeMismatch for a wrong width, and InvalidInput
/// for an absent column or for text.
[[nodiscard]] Tensor as_matrix(const Rows& rows, const Inputs& inputs, bool keep_shape = false);

struct InputColumns {
  /// A column for each input, in the model's order: text where it takes text, and otherwise real numbers of
  /// any dtype. One that is unused, or has no value at all, may be NaN throughout instead.
  Table table;
  /// The dtypes that the caller's columns had.
  CellTypes types;
};

/// The rows as columns, which share the caller's data where they can. Throws as `as_matrix` does.
[[nodiscard]] InputColumns input_columns(const Rows& rows, const Inputs& inputs);

/// Throws InvalidCell for the first NaN or infinity of an f64 or f32 matrix.
void require_finite(const TensorView& matrix);

}  // namespace modelkeep
