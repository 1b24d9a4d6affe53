#pragma once

#include <cstdint>
#include <limits>

#include "core/fields.h"
#include "models/reservoir/widths.h"

// The rules of the `esn` kind. Weights and states may hold any double; settings are finite.
namespace modelkeep::reservoir {

inline constexpr std::size_t max_int32 = std::numeric_limits<std::int32_t>::max();
inline constexpr std::size_t max_seed = std::numeric_limits<std::uint32_t>::max();
inline constexpr Range zero_to_one = {.low = 0, .high = 1};
inline constexpr Range above_zero_to_one = {.low = 0, .high = 1, .open_low = true};

Widths validate_network(Fields& network);

/// The settings that a sparse reservoir is drawn from.
void validate_recipe(Fields& layer);
void validate_readout(Fields& readout);

/// The `rule` and `learning` of a reward-modulated part. `weights` is the shape of what it changes, or null
/// for a readout that has not acted yet.
void validate_reward_learning(Fields& part, const Shape* weights);

}  // namespace modelkeep::reservoir
