#include "kernels/tree_walk.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace modelkeep::kernels {
namespace {

constexpr std::size_t walks_together = 16;
// Trees this shallow are walked to their full depth. Deeper walks then look for an early end.
constexpr std::uint32_t unchecked_steps = 12;
constexpr std::uint32_t steps_between_checks = 3;

template <bool HasMissing>
class Walker {
 public:
  explicit Walker(const WalkForest& forest)
      : nodes_(forest.nodes.data()), missing_first_(forest.missing_first.data()) {}

  /// Rows [first, first + walks_together) down one tree.
  void walk_rows(WalkTree tree, const Rows<double>& rows, std::size_t first, std::uint32_t* leaves) const {
    std::array<std::uint32_t, walks_together> at;
    at.fill(tree.root);
    walk(at, rows.values + first * rows.stride, rows.stride, tree.depth);
    for (std::size_t i = 0; i < walks_together; ++i) leaves[i] = nodes_[at[i]].leaf_number();
  }

  /// One row down `Count` trees.
  template <std::size_t Count>
  void walk_trees(const WalkTree* trees, const double* row, std::uint32_t* leaves,
                  std::size_t leaf_stride) const {
    std::array<std::uint32_t, Count> at;
    std::uint32_t depth = 0;
    for (std::size_t t = 0; t < Count; ++t) {
      at[t] = trees[t].root;
      depth = std::max(depth, trees[t].depth);
    }
    walk(at, row, 0, depth);
    for (std::size_t t = 0; t < Count; ++t) leaves[t * leaf_stride] = nodes_[at[t]].leaf_number();
  }

 private:
  [[nodiscard]] std::uint32_t step(std::uint32_t at, const double* row) const {
    const WalkNode& node = nodes_[at];
    const double value = row[node.feature];
    std::uint32_t second = value <= node.threshold ? 0 : 1;
    if constexpr (HasMissing) second -= std::uint32_t{std::isnan(value)} & missing_first_[at];
    return node.next + second;
  }

  template <std::size_t Count>
  void walk(std::array<std::uint32_t, Count>& at, const double* rows, std::size_t stride,
            std::uint32_t depth) const {
    for (std::uint32_t steps = unchecked_steps;; steps = steps_between_checks) {
      steps = std::min(steps, depth);
      depth -= steps;
      for (; steps != 0; --steps) {
#pragma GCC unroll 16
        for (std::size_t i = 0; i < Count; ++i) at[i] = step(at[i], rows + i * stride);
      }
      if (depth == 0) return;
      std::uint32_t moving = 0;
      for (const std::uint32_t position : at) moving |= (nodes_[position].next + 1) ^ position;
      if (moving == 0) return;
    }
  }

  const WalkNode* nodes_;
  const std::uint8_t* missing_first_;
};

template <bool HasMissing>
void find_leaves_with(Walker<HasMissing> walker, std::span<const WalkTree> trees, const Rows<double>& rows,
                      std::uint32_t* leaves) {
  const std::size_t grouped = rows.count - rows.count % walks_together;
  for (std::size_t t = 0; t < trees.size() && grouped != 0; ++t) {
    for (std::size_t first = 0; first < grouped; first += walks_together) {
      walker.walk_rows(trees[t], rows, first, leaves + t * rows.count + first);
    }
  }
  // The remaining rows, such as a lone one, overlap their walks across trees instead.
  constexpr std::size_t trees_together = 8;
  for (std::size_t i = grouped; i < rows.count; ++i) {
    const double* const row = rows.values + i * rows.stride;
    std::size_t t = 0;
    for (; t + trees_together <= trees.size(); t += trees_together) {
      walker.template walk_trees<trees_together>(&trees[t], row, leaves + t * rows.count + i, rows.count);
    }
    for (; t < trees.size(); ++t) {
      walker.template walk_trees<1>(&trees[t], row, leaves + t * rows.count + i, rows.count);
    }
  }
}

}  // namespace

void find_leaves(const WalkForest& forest, std::span<const WalkTree> trees, const Rows<double>& rows,
                 bool has_missing, std::uint32_t* leaves) {
  if (has_missing) return find_leaves_with(Walker<true>(forest), trees, rows, leaves);
  find_leaves_with(Walker<false>(forest), trees, rows, leaves);
}

}  // namespace modelkeep::kernels
