#pragma once

#include "core/fields.h"
#include "models/reservoir/limits.h"
#include "models/reservoir/widths.h"

// Validates the fields of the kind "esn". Settings must be finite, but weights and states may hold any
// double: a network that was saved after a NaN input must still open.
namespace modelkeep::reservoir {

inline constexpr Range zero_to_one = {.low = 0, .high = 1};
inline constexpr Range above_zero_to_one = {.low = 0, .high = 1, .open_low = true};

/// A count as the signed integer that files store. One that is too large stays unsigned, so that the error
/// from validation shows it unchanged.
[[nodiscard]] inline Value stored_count(std::size_t count) {
  return count <= max_int32 ? Value(static_cast<std::int64_t>(count)) : Value(count);
}

/// Validates a whole network, and returns the widths that its fields fix.
Widths validate_network(Fields& network);

/// Validates a sparse reservoir's "recipe": the settings from which its weights are drawn.
void validate_recipe(Fields& layer);
void validate_readout(Fields& readout);

/// Validates the `rule` and `learning` of a reward-modulated reservoir or readout. `weights` is the shape of
/// the matrix that it learns, or null for a readout that has no weights yet.
void validate_reward_learning(Fields& part, const Shape* weights);

}  // namespace modelkeep::reservoir
