#pragma once

#include <cstdint>
#include <vector>

#include "kernels/tree_walk.h"
#include "models/tree/tree_nodes.h"

namespace modelkeep {

/// An ensemble in which every split is `x <= threshold` on a double. Float32 rounding and `<` are folded into
/// the thresholds, and a categorical split is a binary search.
struct LoweredTrees {
  kernels::WalkForest forest;
  /// Features whose categories match to six decimals. Walks expect their keys after the row's own values.
  std::vector<std::int32_t> rounded_features;
};

[[nodiscard]] LoweredTrees lower(const TreeNodes& nodes);

/// The least double that rounds to an infinite float.
inline constexpr double float32_overflow = 0x1.ffffffp127;

[[nodiscard]] double round_to_float32(double value);

/// The largest double whose rounding to float32 is at most `threshold`.
[[nodiscard]] double before_rounding(double threshold);

}  // namespace modelkeep
