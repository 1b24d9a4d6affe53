#pragma once

#include <optional>

#include "modelkeep/record.h"
#include "models/network/engine/steps.h"
#include "models/network/layers/layer_types.h"

// `network` below is the fields of a network, or an architecture on its way to becoming them.
namespace modelkeep::network {

inline constexpr std::size_t max_layers = 10'000;

/// The `layers` field, after checking that it is a list.
[[nodiscard]] const List& layers_of(const Record& network);

/// The stated conventions, or else the only ones that know every layer, or else `preferred`.
[[nodiscard]] Conventions conventions_of(const Record& network, Conventions preferred = Conventions::rustyml);

/// The stated shape of a sample, or the one that the first layer implies.
[[nodiscard]] std::optional<Shape> input_shape_of(const Record& network);

/// Checks every setting, weight and shape, and lists the steps. Nothing is copied or packed.
[[nodiscard]] Plan make_plan(const Record& network, const Shape& input_shape);

/// The same checks, as far as they can go while some layers have no weights yet.
void check_unfinished(const Record& network);

/// Empty unless the layer has such a weight, with values in it.
[[nodiscard]] std::optional<Shape> weight_shape(const Record& layer, std::string_view name);

/// Sizes as an architecture lists them.
[[nodiscard]] List size_list(const Shape& shape);

}  // namespace modelkeep::network
