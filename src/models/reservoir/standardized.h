#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "modelkeep/record.h"
#include "models/reservoir/train.h"

namespace modelkeep::reservoir {

/// The training data of a forecaster, converted to the units in which it is learned. Every column is scaled
/// to mean 0 and variance 1. If a target is also an input, the target becomes its change from the current
/// row. A heavily regularised readout, whose output is near 0, then forecasts about the last value instead of
/// the series' mean.
class Standardized {
 public:
  /// `input_of_target` gives, for each target, the input column of the same name, if there is one.
  Standardized(const Series& raw, std::vector<std::optional<std::size_t>> input_of_target);

  [[nodiscard]] Series rows(std::size_t first, std::size_t count) const;

  /// Rewrites a trained network's weights so that it takes and gives unscaled values. `weights` is the
  /// readout that was learned on the scaled data. The network must be a sparse reservoir in parallel with an
  /// NVAR of one lag, whose features are the inputs themselves.
  [[nodiscard]] Record in_raw_units(Record network, const Matrix& weights) const;

 private:
  struct Unit {
    double mean = 0;
    double deviation = 0;
  };
  static std::vector<Unit> standardize(Matrix& matrix);
  [[nodiscard]] Record raw_reservoir(Record layer) const;
  [[nodiscard]] Tensor raw_readout_weights(Matrix weights) const;

  std::vector<std::optional<std::size_t>> input_of_target_;
  Matrix inputs_;
  Matrix targets_;
  std::vector<Unit> input_units_;
  std::vector<Unit> target_units_;
};

}  // namespace modelkeep::reservoir
