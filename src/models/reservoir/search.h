#pragma once

#include <cstddef>

#include "modelkeep/fit.h"
#include "models/reservoir/standardized.h"

// The search for a forecaster's settings, which `fit_esn` runs before it trains.
namespace modelkeep::reservoir {

struct Tuning {
  double input_scaling;
  double leak_rate;
  double alpha;
};

/// Returns `network` with these settings in its first reservoir and its readout. It must not be locked yet,
/// since the input scaling takes effect when the input weights are drawn.
[[nodiscard]] Record tuned(Record network, const Tuning& tuning);

/// Tries a grid of values for each setting that `options` leaves unset, and returns the best. It uses only
/// the first `rows` rows of `data`.
[[nodiscard]] Tuning search(const Record& network, const Standardized& data, std::size_t rows,
                            std::size_t washout, const EsnFitOptions& options);

}  // namespace modelkeep::reservoir
