#pragma once

#include <cstdint>
#include <vector>

#include "kernels/tree_walk.h"
#include "models/tree/float32.h"
#include "models/tree/tree_nodes.h"

// Translates stored trees into the form that kernels/tree_walk.h walks. Stored trees have several sorts of
// split, but the walk knows only one, `x <= threshold` on a double, which keeps its inner loop free of
// branches. So a split with several cuts (see binary_split.h), or with many children, becomes a small binary
// search tree.
namespace modelkeep {

struct WalkableTrees {
  kernels::WalkForest forest;
  /// The features whose categories are matched after rounding to six decimals, in ascending order. The caller
  /// must append the rounded value of each to every row, as an extra column for the walk to test.
  std::vector<std::int32_t> rounded_features;
};

[[nodiscard]] WalkableTrees build_walk(const TreeNodes& nodes);

}  // namespace modelkeep
