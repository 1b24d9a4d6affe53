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

struct ForecastOptions {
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
struct ForecastError {
  std::string target;
  double model = 0;
  /// Of repeating the target's last known value.
  double baseline = 0;
};

struct Forecast {
  /// Takes and gives raw values. Its state is that after the table's last row.
  Model model;
  /// The options, with nothing left unset.
  ForecastOptions chosen;
  std::size_t training_rows = 0;
  std::size_t holdout_rows = 0;
  std::vector<ForecastError> errors;
};

/// Trains an echo state network to forecast a table whose rows are time steps (see docs/reservoirs.md).
/// Throws InvalidInput for a missing value, too few rows or a setting out of range.
[[nodiscard]] MODELKEEP_API Forecast fit_esn(const Table& table, const ForecastOptions& options = {});

}  // namespace modelkeep
