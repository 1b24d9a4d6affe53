#pragma once

#include <string_view>

#include "models/network/description.h"

// Checks of the weights that the layers of a description hold. They throw StructureMismatch or ShapeMismatch.
namespace modelkeep::network {

/// Checks that every weight is a tensor of one floating dtype, and returns that dtype.
[[nodiscard]] DType check_weights(const Description& network);

/// Checks that the layer has all the weights of its type and no others. Call `check_weights` first.
void require_all_weights(const LayerDescription& layer);

/// `expected` may hold `any_extent`.
void check_weight_shape(const Description& network, const LayerDescription& layer, std::string_view name,
                        const Shape& expected);

}  // namespace modelkeep::network
