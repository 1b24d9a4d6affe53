#pragma once

#include <memory>
#include <span>

#include "models/tree/test_groups.h"
#include "models/tree/tree_engine.h"
#include "models/tree/tree_leaves.h"

// The engines that run trees which are stored as nodes. All give the same bits, and engine_choice.h says
// which is quickest for a job. Each keeps references to its arguments.
namespace modelkeep {

/// Follows the stored nodes as they are, so it costs next to nothing to make. They must have no
/// `category_values`.
[[nodiscard]] std::unique_ptr<TreeEngine> make_plain_engine(const TreeNodes& nodes, const TreeLeaves& leaves);

/// Walks many rows or trees at once, with no branches. It takes any ensemble.
[[nodiscard]] std::unique_ptr<TreeEngine> make_walk_engine(const TreeNodes& nodes, const TreeLeaves& leaves);

/// Takes a batch down deep trees, by kernels/tree_compact.h. Null for trees that compact_builder.h refuses.
[[nodiscard]] std::unique_ptr<TreeEngine> make_compact_engine(const TreeNodes& nodes,
                                                              const TreeLeaves& leaves);

/// Takes a row at a time, by kernels/tree_outcomes.h.
[[nodiscard]] std::unique_ptr<TreeEngine> make_row_engine(const TreeNodes& nodes, const TreeLeaves& leaves,
                                                          std::span<const TestGroup> groups);

/// Takes 512 rows at a time, by kernels/tree_bits.h.
[[nodiscard]] std::unique_ptr<TreeEngine> make_bit_engine(const TreeNodes& nodes, const TreeLeaves& leaves,
                                                          std::span<const TestGroup> groups);

/// Takes sparse rows, whose absent entries stand for `absent`. The nodes must have no `category_values`, and
/// the leaves must not be linear.
[[nodiscard]] std::unique_ptr<TreeEngine> make_chain_engine(const TreeNodes& nodes, const TreeLeaves& leaves,
                                                            double absent);

/// `count` rows of a block, from its row `first` on.
[[nodiscard]] inline RowBlock part_of(RowBlock block, std::size_t first, std::size_t count) {
  if (block.floats != nullptr) block.floats += first * block.stride;
  if (block.values != nullptr) block.values += first * block.stride;
  block.first += first;
  block.count = count;
  return block;
}

}  // namespace modelkeep
