#pragma once

#include "modelkeep/sequential.h"

namespace modelkeep::network {

/// A network's fields with those of its weights replaced that `model` has a match for. A tensor matches if
/// its layer's position and type, the shapes that the layer was built for, and its own name, shape and dtype
/// all agree. A flat set of tensors is matched by name. Every tensor of both is listed in `report`.
[[nodiscard]] Record with_matching_weights(const Record& fields, const Model& model, LoadReport& report);

}  // namespace modelkeep::network
