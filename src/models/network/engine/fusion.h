#pragma once

#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// Merges steps into their neighbours, each of which saves a pass over memory:
/// - an activation goes into the step that computes its input;
/// - a scale and shift, and then the addition of an earlier value, go into the matrix product before them;
/// - zero padding goes into the convolution after it.
/// A value that another step also reads is never merged away. The arithmetic stays the same, bit for bit.
[[nodiscard]] Plan fuse(Plan plan);

}  // namespace modelkeep::network
