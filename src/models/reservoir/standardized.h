#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "modelkeep/record.h"
#include "models/reservoir/train.h"

namespace modelkeep::reservoir {

/// A forecasting problem in the units in which it is learned: every column has mean 0 and variance 1, and a
/// target that is also an input is learned as its change. Strong regularisation then tends to the last value,
/// not to zero.
class Standardized {
 public:
  /// `input_of_target` has, for each target, the input that is its latest value, if there is one.
  Standardized(const Series& raw, std::vector<std::optional<std::size_t>> input_of_target);

  [[nodiscard]] Series rows(std::size_t first, std::size_t count) const;

  /// Folds the units into a network, so that it takes and gives raw values. It has a sparse reservoir beside
  /// an NVAR that passes the inputs through, and `weights` were learned for it.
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
