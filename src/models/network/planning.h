#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "models/network/description.h"
#include "models/network/engine/plan.h"

// Planning follows a sample's shape along the wiring of a description. On the way it checks every setting
// and weight, and lowers each layer to steps. Nothing is copied or packed.
namespace modelkeep::network {

/// The shapes around a layer at one place where the network applies it.
struct LayerUse {
  std::vector<Shape> inputs;
  Shape output;
  std::map<std::string, Shape> weights;
};

/// The uses of each layer, by the layer's `number`.
using LayerUses = std::vector<std::vector<LayerUse>>;

struct PlannedNetwork {
  Plan plan;
  /// How many rows a sample has become. If more than 1, it is the first extent of the plan's output.
  std::size_t rows_per_sample = 1;
  LayerUses uses;
};

/// For a network whose layers have all their weights.
[[nodiscard]] PlannedNetwork plan_network(const Description& network, const Shape& input_shape);

/// Makes the same checks while layers may still lack weights. It stops at the first layer with a size that
/// only its weights could show; that layer and the later ones then have no uses.
LayerUses check_unfinished(const Description& network);

}  // namespace modelkeep::network
