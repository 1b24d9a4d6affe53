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
  /// If false, the model has no constant term, so it predicts 0 for a row of zeros.
  bool fit_intercept = true;
  WorkOptions work = {};
};

/// Fits a model of the kind "linear_regressor" by ordinary least squares. `targets` has one value, or one row
/// of values, for each of `rows`. If either is a Table, the model keeps its column names.
///
/// If columns depend on each other, many fits are equally good; it returns one of them and warns.
///
/// Throws ShapeMismatch if the numbers of rows differ, InvalidInput if there are none, and InvalidCell for a
/// value that is not finite. InvalidCell numbers the columns of `targets` after those of `rows`.
[[nodiscard]] MODELKEEP_API Model fit_linear(const Rows& rows, const Rows& targets,
                                             const LinearFitOptions& options = {});

/// What `fit_esn` forecasts, and the settings of the network. Esn explains the settings.
struct EsnFitOptions {
  /// The names of the columns that the model reads. If empty, it reads all of them.
  std::vector<std::string> columns = {};
  /// The names of the columns that it forecasts. If empty, it forecasts those that it reads.
  std::vector<std::string> targets = {};
  /// How many rows ahead it forecasts. With 0, it estimates the targets from other columns of the same row.
  std::size_t horizon = 1;
  /// The share of the rows, taken from the end, that is kept out of training and used to measure the error.
  double holdout = 0.2;
  std::size_t n_neurons = 300;
  double spectral_radius = 0.9;
  double sparsity = 0.1;
  std::uint32_t seed = 42;
  /// How many rows at the start only warm the reservoir up, and are not learned from. If unset, a tenth of
  /// the rows and at most 100.
  std::optional<std::size_t> washout = {};
  /// Each of these three that is left unset is chosen by trying several values on the last part of the
  /// training rows. They apply to columns that have been scaled to mean 0 and deviation 1.
  std::optional<double> input_scaling = {};
  std::optional<double> leak_rate = {};
  std::optional<double> alpha = {};
  WorkOptions work = {};
};

/// Root mean squared errors on the held-out rows, in the target's own units.
struct HoldoutRmse {
  std::string target;
  /// The error of the fitted model.
  double model = 0;
  /// The error of simply repeating the target's last known value. A useful model has a lower one.
  double baseline = 0;
};

/// The result of `fit_esn`.
struct EsnFit {
  /// A model of the kind "esn" that takes and gives values in the table's own units. Its stored state is that
  /// after the table's last row, so `Esn(model)` continues the series from there.
  Model model;
  /// The options that were used, with the chosen value of each that was left unset.
  EsnFitOptions chosen;
  std::size_t training_rows = 0;
  std::size_t holdout_rows = 0;
  /// One entry for each target.
  std::vector<HoldoutRmse> errors;
};

/// Trains an echo state network to forecast a table whose rows are consecutive time steps. Unlike `Esn::fit`,
/// it scales the columns, searches for good settings and measures the error on rows that it did not train on.
///
/// Throws InvalidCell for a missing value, and InvalidInput for too few rows or an option that is out of
/// range. In the last case the error's field is the option's name, such as "leak_rate".
[[nodiscard]] MODELKEEP_API EsnFit fit_esn(const Table& table, const EsnFitOptions& options = {});

}  // namespace modelkeep
