#include "kernels/tree_walk.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <new>

namespace modelkeep::kernels {
namespace {

constexpr std::size_t positions_per_pair = sizeof(WalkPair) / sizeof(double);
constexpr std::size_t rows_together = 16;
constexpr std::size_t trees_together = 8;
// Trees this shallow are walked to their full depth. Deeper walks then look for an early end.
constexpr std::uint32_t unchecked_steps = 12;
constexpr std::uint32_t steps_between_checks = 3;

template <bool HasMissing>
class Walker {
 public:
  explicit Walker(const WalkForest& forest)
      : pairs_(std::as_bytes(std::span(forest.pairs)).data()), missing_first_(forest.missing_first.data()) {}

  /// Rows [first, first + rows_together) down one tree.
  void walk_rows(WalkTree tree, const StridedRows<double>& rows, std::size_t first,
                 std::uint32_t* leaves) const {
    std::array<std::uint32_t, rows_together> at;
    at.fill(tree.root);
    walk(at, rows.values + first * rows.stride, rows.stride, tree.depth);
    for (std::size_t i = 0; i < rows_together; ++i) leaves[i] = leaf_number(at[i]);
  }

  /// Each row from `first` on down `Count` trees. With one row to point at, the walks fit in registers.
  template <std::size_t Count>
  [[gnu::noinline]] void walk_trees(const WalkTree* trees, const StridedRows<double>& rows, std::size_t first,
                                    std::uint32_t* leaves) const {
    const std::uint32_t depth = std::ranges::max(std::span(trees, Count), {}, &WalkTree::depth).depth;
    for (std::size_t i = first; i < rows.count; ++i) {
      std::array<std::uint32_t, Count> at;
      for (std::size_t t = 0; t < Count; ++t) at[t] = trees[t].root;
      walk(at, rows.values + i * rows.stride, 0, depth);
      for (std::size_t t = 0; t < Count; ++t) leaves[t * rows.count + i] = leaf_number(at[t]);
    }
  }

 private:
  template <class Member>
  [[nodiscard]] Member read(std::uint32_t at, std::size_t offset) const {
    Member member;
    std::memcpy(&member, pairs_ + at * sizeof(double) + offset, sizeof member);
    return member;
  }
  [[nodiscard]] std::uint32_t feature(std::uint32_t at) const {
    return read<std::uint32_t>(at, offsetof(WalkPair, links) + offsetof(WalkPair::Link, feature));
  }
  [[nodiscard]] std::uint32_t next(std::uint32_t at) const {
    return read<std::uint32_t>(at, offsetof(WalkPair, links) + offsetof(WalkPair::Link, next));
  }
  [[nodiscard]] std::uint32_t leaf_number(std::uint32_t at) const {
    return static_cast<std::uint32_t>(read<std::uint64_t>(at, offsetof(WalkPair, thresholds)));
  }

  [[nodiscard]] std::uint32_t step(std::uint32_t at, const double* row) const {
    const double value = row[feature(at)];
    std::uint32_t second = value <= read<double>(at, offsetof(WalkPair, thresholds)) ? 0 : 1;
    if constexpr (HasMissing) {
      const bool is_missing = std::isnan(value);
      second -= std::uint32_t{is_missing} & missing_first_[at];
    }
    return next(at) + second;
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
      for (const std::uint32_t position : at) moving |= (next(position) + 1) ^ position;
      if (moving == 0) return;
    }
  }

  const std::byte* pairs_;
  const std::uint8_t* missing_first_;
};

template <bool HasMissing>
void find_leaves_with(const WalkForest& forest, std::span<const WalkTree> trees,
                      const StridedRows<double>& rows, std::uint32_t* leaves) {
  const Walker<HasMissing> walker(forest);
  const bool small = forest.has_small_trees();
  const std::size_t trees_in_groups = trees.size() - trees.size() % trees_together;
  const std::size_t rows_in_groups = rows.count - rows.count % rows_together;
  // Large trees, and those that fill no group, take groups of rows instead.
  for (std::size_t t = small ? trees_in_groups : 0; t < trees.size(); ++t) {
    for (std::size_t first = 0; first < rows_in_groups; first += rows_together) {
      walker.walk_rows(trees[t], rows, first, leaves + t * rows.count + first);
    }
  }
  for (std::size_t t = 0; t < trees_in_groups; t += trees_together) {
    walker.template walk_trees<trees_together>(&trees[t], rows, small ? 0 : rows_in_groups,
                                               leaves + t * rows.count);
  }
  for (std::size_t t = trees_in_groups; t < trees.size(); ++t) {
    walker.template walk_trees<1>(&trees[t], rows, rows_in_groups, leaves + t * rows.count);
  }
}

}  // namespace

std::uint32_t WalkForest::place(const WalkNode& first, const WalkNode& second) {
  if (pairs.size() >= std::numeric_limits<std::uint32_t>::max() / positions_per_pair) throw std::bad_alloc();
  const auto position = static_cast<std::uint32_t>(pairs.size() * positions_per_pair);
  pairs.push_back({{first.threshold, second.threshold},
                   {{{first.feature, first.is_leaf ? position - 1 : first.next},
                     {second.feature, second.is_leaf ? position : second.next}}}});
  missing_first.resize(pairs.size() * positions_per_pair);
  missing_first[position] = first.missing_first ? 1 : 0;
  missing_first[position + 1] = second.missing_first ? 1 : 0;
  return position;
}

WalkNode WalkForest::node_at(std::uint32_t position) const {
  const WalkPair& pair = pairs[position / positions_per_pair];
  const WalkPair::Link link = pair.links.at(position % positions_per_pair);
  return {.threshold = pair.thresholds.at(position % positions_per_pair),
          .feature = link.feature,
          .next = link.next,
          .missing_first = missing_first[position] != 0,
          .is_leaf = link.next + 1 == position};
}

void find_leaves(const WalkForest& forest, std::span<const WalkTree> trees, const StridedRows<double>& rows,
                 bool has_missing, std::uint32_t* leaves) {
  if (has_missing) return find_leaves_with<true>(forest, trees, rows, leaves);
  find_leaves_with<false>(forest, trees, rows, leaves);
}

}  // namespace modelkeep::kernels
