#pragma once

#include <cstddef>

#include "modelkeep/fit.h"
#include "models/reservoir/standardized.h"

namespace modelkeep::reservoir {

struct Tuning {
  double input_scaling;
  double leak_rate;
  double alpha;
};

/// A network that has had no input yet, with these settings for its first reservoir and its readout.
[[nodiscard]] Record tuned(Record network, const Tuning& tuning);

/// Chooses what `options` leaves unset, by validation within the first `rows` rows.
[[nodiscard]] Tuning search(const Record& network, const Standardized& data, std::size_t rows,
                            std::size_t washout, const EsnFitOptions& options);

}  // namespace modelkeep::reservoir
