#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kernels/tree_compact.h"
#include "models/tree/tree_leaves.h"

// Translates stored trees into the form that kernels/tree_compact.h walks. Each tree is stored level by
// level. A fully grown classifier has thousands of leaves but only a few different ones, so equal leaves of a
// tree get the same number and equal pairs of them are stored once. That keeps their values in the cache.
namespace modelkeep {

using CompactTree = std::span<const kernels::CompactNode>;

struct CompactForest {
  std::shared_ptr<std::byte> memory;
  /// Only the trees that are in use.
  std::vector<CompactTree> trees;
};

/// What can be told without reading the nodes: inputs are rounded to float32, there are no categories, and
/// the features fit.
[[nodiscard]] bool may_be_compact(const TreeNodes& nodes);

/// Empty unless `may_be_compact` holds, each split has one threshold and two children, and each tree fits.
[[nodiscard]] std::optional<CompactForest> build_compact(const TreeNodes& nodes, const TreeLeaves& leaves);

}  // namespace modelkeep
