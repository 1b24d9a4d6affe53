#pragma once

#include <cstddef>

#include "modelkeep/record.h"

// Weights from a seed: those that rclib draws when built with GCC, whichever compiler builds this.
namespace modelkeep::reservoir {

/// Adds `weights`, `bias` and `state` to a validated recipe.
void draw_reservoir(Record& layer);

[[nodiscard]] Tensor draw_input_weights(const Record& layer, std::size_t input_width);

}  // namespace modelkeep::reservoir
