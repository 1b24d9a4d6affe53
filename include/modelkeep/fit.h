#pragma once

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/work.h"

namespace modelkeep {

struct LinearFitOptions {
  /// Without it the fit passes through the origin.
  bool fit_intercept = true;
  WorkOptions work = {};
};

/// Fits a `linear_regressor` by ordinary least squares. `targets` has a value or a row of values for each of
/// `rows`. The model keeps the column names of Tables. Where columns depend on each other it warns, and gives
/// one of the equally good fits. Throws ShapeMismatch, InvalidInput for no rows, and InvalidCell for a value
/// that is not finite; it counts the columns of `targets` after those of `rows`.
[[nodiscard]] MODELKEEP_API Model fit_linear(const Rows& rows, const Rows& targets,
                                             const LinearFitOptions& options = {});

}  // namespace modelkeep
