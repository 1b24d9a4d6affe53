#pragma once

#include "modelkeep/model.h"

// Binding gives each layer of an architecture its weights from a model.
namespace modelkeep::network {

/// Whose running statistics a layer keeps if both the architecture and a network of weights have some.
enum class Statistics { of_architecture, of_weights };

/// The fields of the network that `architecture` makes of `model`, which is a network, its bare weights, or a
/// `record` of nothing but tensors. Throws StructureMismatch or ShapeMismatch if they do not fit.
[[nodiscard]] Record with_weights(Record architecture, const Model& model,
                                  Statistics statistics = Statistics::of_architecture);

/// The layers of a network or of its `network_weights`, with each type as a file spells it.
[[nodiscard]] List stored_layers(const Model& weights);

/// Validates fields whose layers have all their weights, and states the dialect and the input's shape if
/// they were only implied.
[[nodiscard]] Record completed(const Record& fields);

}  // namespace modelkeep::network
