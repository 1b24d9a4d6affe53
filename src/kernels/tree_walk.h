#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/dense.h"

// Walks of decision trees without a branch on the data. Several walks advance together, so that
// one's loads overlap the others'. They are scalar because gathers are slower than plain loads.
namespace modelkeep::kernels {

/// A row moves to node `next` if row[feature] <= threshold, and otherwise to `next + 1`.
/// A leaf has a NaN threshold and is its own `next + 1`, so a walk that reaches it stays there.
struct WalkNode {
  double threshold = 0;
  std::uint32_t feature = 0;
  std::uint32_t next = 0;

  /// The leaf's number rides in the NaN's payload, which spares a walk one more load.
  static WalkNode leaf(std::uint32_t number, std::uint32_t position) {
    return {std::bit_cast<double>(0x7FF8'0000'0000'0000U | number), 0, position - 1};
  }
  [[nodiscard]] std::uint32_t leaf_number() const {
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(threshold));
  }
};

struct WalkTree {
  std::uint32_t root = 0;
  std::uint32_t depth = 0;  ///< Steps to the deepest leaf.
};

struct WalkForest {
  std::vector<WalkNode> nodes;
  std::vector<std::uint8_t> missing_first;  ///< For each node: 1 if NaN moves to `next`.
  std::vector<WalkTree> trees;
};

/// leaves[t * rows.count + i] = the number of the leaf that row i reaches in trees[t].
/// Rows may hold NaN only if `has_missing` is set.
void find_leaves(const WalkForest& forest, std::span<const WalkTree> trees, const Rows<double>& rows,
                 bool has_missing, std::uint32_t* leaves);

}  // namespace modelkeep::kernels
