#pragma once

#include "models/network/description.h"

// Gives layers their weights from a flat set of tensors. A tensor's name is its layer's address, a dot and
// the weight's name, as in "2.bias" or "fc1.weight". If every weight has a tensor of its name, the order of
// the tensors does not matter. Otherwise they go to the layers by position, unless the architecture names
// layers, which shows that the user meant to bind by name.
namespace modelkeep::network {

/// The tensor that is named after one of a layer's weights, or after that weight's alias. Null if none is.
[[nodiscard]] const Field* find_named_tensor(const Record& tensors, const LayerDescription& layer,
                                             const std::string& weight);

/// The network's `layers` field with the weights from `source`, the fields of a `tensors` model. The
/// tensors' names and metadata are added to `origin`. Throws StructureMismatch if the tensors do not fit.
[[nodiscard]] List bind_tensors(const Description& network, const Record& source, Record& origin);

}  // namespace modelkeep::network
