#pragma once

#include "modelkeep/model.h"

namespace modelkeep::network {

/// A `network` without its architecture: `tensors` if its layers are GRX's, else `network_weights`.
/// Other kinds are returned as they are. Throws UnsupportedFormat if class labels would be lost.
[[nodiscard]] Model weights_of(const Model& model);

/// The fields of the `network` that `architecture` makes of `weights`, which is of kind `tensors`,
/// `network_weights` or `network`. Throws StructureMismatch or ShapeMismatch if they do not fit.
[[nodiscard]] Record with_weights(Record architecture, const Model& weights);

/// Validates fields whose layers have all their weights, and states what was left implied.
[[nodiscard]] Record completed(const Record& network);

}  // namespace modelkeep::network
