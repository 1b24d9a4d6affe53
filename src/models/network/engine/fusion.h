#pragma once

#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// Moves each activation that is a step of its own into the step that computes its input, which saves a
/// pass over memory. It stays where it is if another step also reads that input. No answer changes.
[[nodiscard]] Plan fuse_activations(Plan plan);

}  // namespace modelkeep::network
