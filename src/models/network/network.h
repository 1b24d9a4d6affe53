#pragma once

#include <array>

#include "modelkeep/model.h"

namespace modelkeep::network {

/// The settings of GRX's BatchNorm1d that are trained along with its weights.
inline constexpr std::array running_statistics{"running_mean", "running_var"};

/// A `record` of nothing but tensors, as a dict of arrays is saved, as `tensors`. Any other model as it is.
[[nodiscard]] Model flat_record_as_tensors(const Model& model);

/// A `network` without its architecture: `tensors` if its layers are GRX's, else `network_weights`.
/// Other kinds are returned as above. Throws UnsupportedFormat if class labels would be lost.
[[nodiscard]] Model weights_of(const Model& model);

/// The fields of the `network` that `architecture` makes of `model`, which is of kind `tensors`,
/// `network_weights` or `network`, or a flat `record`. Throws StructureMismatch or ShapeMismatch if they do
/// not fit.
[[nodiscard]] Record with_weights(Record architecture, const Model& model);

/// Validates fields whose layers have all their weights, and states what was left implied.
[[nodiscard]] Record completed(const Record& network);

}  // namespace modelkeep::network
