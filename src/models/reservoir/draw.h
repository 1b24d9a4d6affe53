#pragma once

#include <cstddef>

#include "modelkeep/record.h"

// Draws a reservoir's random weights from its seed. A saved network may hold only the seed of its input
// weights, so the sequence of draws is part of what the file means and must never change. It is the sequence
// that rclib gives when built with GCC.
namespace modelkeep::reservoir {

/// Adds the fields `weights`, `bias` and `state` to a layer that has passed `validate_recipe`.
void draw_reservoir(Record& layer);

/// Returns the field `input_weights`, of shape [input_width, neurons].
[[nodiscard]] Tensor draw_input_weights(const Record& layer, std::size_t input_width);

}  // namespace modelkeep::reservoir
