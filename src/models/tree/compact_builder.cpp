#include "models/tree/compact_builder.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>

#include "core/buffer.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "models/tree/binary_split.h"
#include "models/tree/float32.h"

namespace modelkeep {
namespace {

using kernels::CompactNode;

/// Remembers the latest item with each hash. It may forget one, which costs only a little memory.
class RecentItems {
 public:
  /// Returns an earlier item for which `is_same` holds, or else keeps and returns `item`.
  template <class IsSame>
  std::uint32_t find_or_keep(std::uint64_t hash, std::uint32_t item, const IsSame& is_same) {
    std::optional<std::uint32_t>& kept = items_[(hash * multiplier) >> (64 - bits)];
    if (!kept || !is_same(*kept)) kept = item;
    return *kept;
  }

  static constexpr std::uint64_t multiplier = 0x9E37'79B9'7F4A'7C15U;

 private:
  static constexpr unsigned bits = 9;
  std::array<std::optional<std::uint32_t>, std::size_t{1} << bits> items_;
};

class CompactTreeBuilder {
 public:
  CompactTreeBuilder(const TreeNodes& nodes, const TreeLeaves& leaves, std::span<const std::uint32_t> numbers)
      : nodes_(nodes), leaves_(leaves), numbers_(numbers) {}

  /// Fills `out`, which has room for the whole tree. Empty if the tree has a split that a node cannot hold.
  std::optional<CompactTree> build(std::size_t root, CompactNode* out) && {
    out_ = out;
    size_ = 1;
    place(root, number_of(root), 0);
    BinarySplit split;
    // The list grows as it is read.
    for (std::size_t i = 0; i < splits_.size(); ++i) {  // NOLINT(modernize-loop-convert)
      const auto [node, position] = splits_[i];
      if (!read_binary_split(nodes_, node, split) || split.cuts.size() > 1) return std::nullopt;
      const float threshold = float32_at_most(split.cuts.empty() ? infinity : split.cuts.front());
      out_[position] = CompactNode::split(split.feature, threshold, split.missing_second,
                                          place_pair(split.first, split.second));
    }
    return CompactTree(out_, size_);
  }

 private:
  static constexpr std::uint32_t no_leaf = std::numeric_limits<std::uint32_t>::max();
  struct PlacedSplit {
    std::uint32_t node;
    std::uint32_t position;
  };

  [[nodiscard]] std::span<const double> values_of(std::size_t leaf) const {
    return {leaves_.values + (leaf * leaves_.width), leaves_.width};
  }

  /// The number of `node` or of an earlier leaf with the same values, or `no_leaf` for a split.
  std::uint32_t number_of(std::size_t node) {
    if (!nodes_.is_leaf(node)) return no_leaf;
    const std::uint32_t own = numbers_[node];
    const std::span<const double> values = values_of(own);
    std::uint64_t hash = 0;
    for (const double value : values)
      hash = std::rotl(hash * RecentItems::multiplier, 29) ^ std::bit_cast<std::uint64_t>(value);
    return recent_leaves_.find_or_keep(hash, own, [&](std::uint32_t other) {
      return !leaves_.linear && std::memcmp(values_of(other).data(), values.data(), values.size_bytes()) == 0;
    });
  }

  void place(std::size_t node, std::uint32_t number, std::uint32_t position) {
    if (number == no_leaf) {
      splits_.push_back({static_cast<std::uint32_t>(node), position});
    } else {
      out_[position] = CompactNode::leaf(number, position);
    }
  }

  /// Returns the position of `first`.
  std::uint32_t place_pair(std::size_t first, std::size_t second) {
    const std::array numbers = {number_of(first), number_of(second)};
    if (numbers[0] != no_leaf && numbers[1] != no_leaf) {
      const auto is_same = [&](std::uint32_t at) {
        return out_[at].bits == CompactNode::leaf(numbers[0], at).bits &&
               out_[at + 1].bits == CompactNode::leaf(numbers[1], at + 1).bits;
      };
      const std::uint32_t found =
          recent_pairs_.find_or_keep(std::bit_cast<std::uint64_t>(numbers), size_, is_same);
      if (found != size_) return found;
    }
    place(first, numbers[0], size_++);
    place(second, numbers[1], size_++);
    return size_ - 2;
  }

  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  std::span<const std::uint32_t> numbers_;
  CompactNode* out_ = nullptr;
  std::uint32_t size_ = 0;
  std::vector<PlacedSplit> splits_;
  RecentItems recent_leaves_;
  RecentItems recent_pairs_;
};

/// A file may give a split the same child on both sides. That subtree would be counted and stored twice here,
/// so a short chain of such splits could ask for any number of nodes.
bool has_split_with_one_child(const TreeNodes& nodes) {
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    if (!nodes.is_leaf(node) && nodes.left[node] == nodes.right[node]) return true;
  }
  return false;
}

/// The number of nodes in each tree that is in use. Children are stored after their parent.
std::vector<std::size_t> tree_sizes(const TreeNodes& nodes, const TreeLeaves& leaves) {
  const TensorBuffer<std::uint32_t> below({nodes.size()});
  for (std::size_t node = nodes.size(); node-- > 0;) {
    below[node] = nodes.is_leaf(node) ? 1
                                      : 1 + below[static_cast<std::size_t>(nodes.left[node])] +
                                            below[static_cast<std::size_t>(nodes.right[node])];
  }
  std::vector<std::size_t> sizes;
  for (const std::int32_t root : nodes.roots.first(leaves.trees))
    sizes.push_back(below[static_cast<std::size_t>(root)]);
  return sizes;
}

}  // namespace

bool may_be_compact(const TreeNodes& nodes) {
  return nodes.settings.float32_inputs && nodes.feature_count <= CompactNode::max_features &&
         nodes.category_values.empty() && nodes.set_nodes.empty();
}

std::optional<CompactForest> build_compact(const TreeNodes& nodes, const TreeLeaves& leaves) {
  if (!may_be_compact(nodes) || leaves.trees == 0 || has_split_with_one_child(nodes)) return std::nullopt;
  std::vector<std::size_t> starts = {0};
  for (const std::size_t size : tree_sizes(nodes, leaves)) {
    if (size > CompactNode::max_per_tree) return std::nullopt;
    starts.push_back(starts.back() + size);
  }

  // One allocation for all the trees gets huge pages, which spare the walks many misses of the TLB.
  CompactForest forest{allocate(starts.back() * sizeof(CompactNode)), std::vector<CompactTree>(leaves.trees)};
  auto* const all = reinterpret_cast<CompactNode*>(forest.memory.get());
  const std::vector<std::uint32_t> numbers = nodes.leaf_numbers();
  std::atomic<bool> all_fit = true;
  constexpr std::size_t nodes_per_chunk = 20'000;
  parallel_for(
      leaves.trees, ceil_div(nodes_per_chunk * leaves.trees, starts.back()),
      [&](std::size_t begin, std::size_t end) {
        for (std::size_t tree = begin; tree < end && all_fit; ++tree) {
          const auto root = static_cast<std::size_t>(nodes.roots[tree]);
          if (const auto built = CompactTreeBuilder(nodes, leaves, numbers).build(root, all + starts[tree])) {
            forest.trees[tree] = *built;
          } else {
            all_fit = false;
          }
        }
      });
  return all_fit ? std::optional(std::move(forest)) : std::nullopt;
}

}  // namespace modelkeep
