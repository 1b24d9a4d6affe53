#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/table.h"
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

struct EsnFitOptions {
  /// The columns that the model reads; none means all.
  std::vector<std::string> columns = {};
  /// The columns that it forecasts; none means those that it reads.
  std::vector<std::string> targets = {};
  /// How many rows ahead. 0 estimates other columns of the same row.
  std::size_t horizon = 1;
  /// The share of rows, at the end, that is used only to measure the error.
  double holdout = 0.2;
  std::size_t n_neurons = 300;
  double spectral_radius = 0.9;
  double sparsity = 0.1;
  std::uint32_t seed = 42;
  /// Unset, a tenth of the rows and at most 100.
  std::optional<std::size_t> washout = {};
  /// Those left unset are chosen on a validation split. The scaling applies to standardised inputs.
  std::optional<double> input_scaling = {};
  std::optional<double> leak_rate = {};
  std::optional<double> alpha = {};
  WorkOptions work = {};
};

/// Root mean squared errors on the held-out rows, in the target's own units.
struct HoldoutRmse {
  std::string target;
  double model = 0;
  /// Of repeating the target's last known value.
  double baseline = 0;
};

struct EsnFit {
  /// Takes and gives raw values. Its state is that after the table's last row.
  Model model;
  /// The options, with nothing left unset.
  EsnFitOptions chosen;
  std::size_t training_rows = 0;
  std::size_t holdout_rows = 0;
  std::vector<HoldoutRmse> errors;
};

/// Trains an echo state network to forecast a table whose rows are time steps (see docs/reservoirs.md).
/// Throws InvalidInput for a missing value, too few rows or a setting out of range.
[[nodiscard]] MODELKEEP_API EsnFit fit_esn(const Table& table, const EsnFitOptions& options = {});

}  // namespace modelkeep
