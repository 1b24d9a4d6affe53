#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/dense.h"

// Walks of decision trees without a branch on the data. Several walks advance together, so that
// one's loads overlap the others'. They are scalar because gathers are slower than plain loads.
namespace modelkeep::kernels {

/// A row moves to position `next` if row[feature] <= threshold, and otherwise to `next + 1`.
/// A leaf has a NaN threshold and is its own `next + 1`, so a walk that reaches it stays there.
struct WalkNode {
  double threshold = 0;
  std::uint32_t feature = 0;
  std::uint32_t next = 0;
  bool missing_first = false;  ///< NaN moves to `next`.
  bool is_leaf = false;

  /// The leaf's number rides in the NaN's payload, which spares a walk one more load.
  static WalkNode leaf(std::uint32_t number) {
    return {.threshold = std::bit_cast<double>(0x7FF8'0000'0000'0000U | number), .is_leaf = true};
  }
  [[nodiscard]] std::uint32_t leaf_number() const {
    return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(threshold));
  }
};

/// Two siblings. A node's position is where its threshold lies, in doubles from the first pair, so a step
/// reaches every member by a scaled index and needs no arithmetic.
struct alignas(32) WalkPair {
  struct Link {
    std::uint32_t feature;
    std::uint32_t next;
  };
  std::array<double, 2> thresholds;
  std::array<Link, 2> links;
};

struct WalkTree {
  std::uint32_t root = 0;
  std::uint32_t depth = 0;  ///< Steps to the deepest leaf.
};

struct WalkForest {
  std::vector<WalkPair> pairs;
  std::vector<std::uint8_t> missing_first;  ///< By position.
  std::vector<WalkTree> trees;

  /// Whether the trees stay in the second-level cache while a row goes down several of them.
  [[nodiscard]] bool has_small_trees() const { return pairs.size() <= 1024 * trees.size(); }

  /// Returns the position of `first`.
  std::uint32_t place(const WalkNode& first, const WalkNode& second);
  [[nodiscard]] WalkNode node_at(std::uint32_t position) const;
};

/// leaves[t * rows.count + i] = the number of the leaf that row i reaches in trees[t].
/// Rows may hold NaN only if `has_missing` is set.
void find_leaves(const WalkForest& forest, std::span<const WalkTree> trees, const StridedRows<double>& rows,
                 bool has_missing, std::uint32_t* leaves);

}  // namespace modelkeep::kernels
