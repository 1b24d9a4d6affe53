#pragma once

#include <memory>

#include "models/tree/tree_engine.h"
#include "models/tree/tree_leaves.h"

// The engines that run trees which are stored as nodes. Each keeps references to its arguments.
namespace modelkeep {

/// Walks many rows or trees at once, with no branches. It takes any ensemble, and is the best for deep trees.
[[nodiscard]] std::unique_ptr<TreeEngine> make_walk_engine(const TreeNodes& nodes, const TreeLeaves& leaves);

}  // namespace modelkeep
