// Runs trees on sparse rows without visiting most of the nodes on a row's path.
//
// Trees that were grown on sparse rows are long and thin: most splits test a feature that a row lacks, and
// send it the same way as any other row that lacks it. So the nodes are stored in chains, in which each is
// followed by the child that an absent entry goes to. For each row, a bit is set for every node that tests
// one of its entries. The walk then jumps from one set bit to the next, and works out only those splits.
//
// A feature that very many nodes test would take longer to mark than to visit, so its nodes' bits are always
// set. So are those of the leaves.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/sizes.h"
#include "models/tree/node_engines.h"
#include "models/tree/walk_builder.h"

namespace modelkeep {
namespace {

class ChainEngine final : public TreeEngine {
 public:
  ChainEngine(const TreeNodes& nodes, const TreeLeaves& leaves, double absent)
      : nodes_(nodes), leaves_(leaves), absent_(absent) {
    const kernels::WalkForest forest = build_walk(nodes).forest;
    std::vector<std::uint32_t> placed(forest.missing_first.size(), unplaced);
    for (const kernels::WalkTree& tree : std::span(forest.trees).first(leaves.trees)) {
      roots_.push_back(static_cast<std::uint32_t>(chain_.size()));
      lay_out(forest, tree.root, placed);
    }
    index_nodes();
  }

  [[nodiscard]] BlockPlan plan() const override {
    return {.work = 128 * leaves_.trees,
            .scratch = leaves_.trees / 2,
            .max_rows = 1024,
            .accepted = nodes_.accepted_values(),
            .takes_sparse = true};
  }

  void add(const RowBlock& block, double* sums) const override {
    std::vector<double> values(nodes_.feature_count, absent_);
    std::vector<std::uint64_t> stops = fixed_stops_;
    const Scratch<std::uint32_t> reached(roots_.size() * block.count);
    for (std::size_t row = 0; row < block.count; ++row) {
      const SparseRow entries = block.sparse->row(row);
      for (std::size_t i = 0; i < entries.size(); ++i)
        values[entries.columns[i]] = is_absent_entry(entries.values[i]) ? absent_ : entries.values[i];
      const std::size_t marked = flip_marks(entries, stops.data());
      for (std::size_t tree = 0; tree < roots_.size(); ++tree)
        reached[(tree * block.count) + row] = find_leaf(roots_[tree], values.data(), stops.data());
      if (stops.size() <= words_copied_per_mark * marked) {
        stops = fixed_stops_;
      } else {
        flip_marks(entries, stops.data());
      }
      for (const std::uint32_t feature : entries.columns) values[feature] = absent_;
    }
    for (std::size_t tree = 0; tree < roots_.size(); ++tree)
      leaves_.add(tree, &reached[tree * block.count], block, sums);
  }

 private:
  static constexpr std::uint32_t unplaced = std::numeric_limits<std::uint32_t>::max();
  static constexpr std::uint32_t no_feature = std::numeric_limits<std::uint32_t>::max();
  static constexpr std::size_t word_bits = 64;

  struct ChainNode {
    double threshold;
    /// Where a value at most the threshold goes, and where a greater one does. For a leaf, its number.
    std::array<std::uint32_t, 2> next;
    /// `no_feature` for a leaf.
    std::uint32_t feature;
    bool missing_first;

    [[nodiscard]] std::size_t side(double value) const {
      return (value <= threshold) || (missing_first && std::isnan(value)) ? 0 : 1;
    }
  };

  /// Appends one tree. `placed` says where each position of the forest has gone, since a categorical split
  /// can reach a subtree by several ways.
  void lay_out(const kernels::WalkForest& forest, std::uint32_t root, std::vector<std::uint32_t>& placed) {
    const std::size_t first = chain_.size();
    for (std::vector<std::uint32_t> pending = {root}; !pending.empty();) {
      const std::uint32_t position = pending.back();
      pending.pop_back();
      if (placed[position] != unplaced) continue;
      placed[position] = static_cast<std::uint32_t>(chain_.size());
      const kernels::WalkNode node = forest.node_at(position);
      if (node.is_leaf) {
        chain_.push_back({0, {node.leaf_number(), 0}, no_feature, false});
        continue;
      }
      chain_.push_back({node.threshold, {node.next, node.next + 1}, node.feature, node.missing_first});
      const std::size_t usual = chain_.back().side(absent_);
      pending.push_back(chain_.back().next.at(1 - usual));
      pending.push_back(chain_.back().next.at(usual));
    }
    for (ChainNode& node : std::span(chain_).subspan(first)) {
      if (node.feature != no_feature) node.next = {placed[node.next[0]], placed[node.next[1]]};
    }
  }

  /// Gives each node either a bit that is always set, or a place in the list of the nodes that test its
  /// feature.
  void index_nodes() {
    std::vector<std::uint32_t> tests(nodes_.feature_count);
    for (const ChainNode& node : chain_) {
      if (node.feature != no_feature) ++tests[node.feature];
    }
    const auto is_fixed = [&](std::size_t index) {
      const ChainNode& node = chain_[index];
      return node.feature == no_feature || tests[node.feature] > max_marks_per_tree * roots_.size() ||
             node.next.at(node.side(absent_)) != index + 1;
    };
    fixed_stops_.resize(ceil_div(chain_.size(), word_bits));
    first_marks_.resize(nodes_.feature_count + 1);
    for (std::size_t index = 0; index < chain_.size(); ++index) {
      if (is_fixed(index)) {
        fixed_stops_[index / word_bits] |= std::uint64_t{1} << (index % word_bits);
      } else {
        ++first_marks_[chain_[index].feature];
      }
    }
    // Each list is filled from its end, which leaves `first_marks_` at its start.
    std::partial_sum(first_marks_.begin(), first_marks_.end(), first_marks_.begin());
    marks_.resize(first_marks_.back());
    for (std::size_t index = chain_.size(); index-- > 0;) {
      if (!is_fixed(index)) marks_[--first_marks_[chain_[index].feature]] = static_cast<std::uint32_t>(index);
    }
  }

  /// Returns how many bits it flipped.
  std::size_t flip_marks(const SparseRow& entries, std::uint64_t* stops) const {
    std::size_t flipped = 0;
    for (const std::uint32_t feature : entries.columns) {
      const auto marks = std::span(marks_).first(first_marks_[feature + 1]).subspan(first_marks_[feature]);
      for (const std::uint32_t index : marks)
        stops[index / word_bits] ^= std::uint64_t{1} << (index % word_bits);
      flipped += marks.size();
    }
    return flipped;
  }

  [[nodiscard]] std::uint32_t find_leaf(std::size_t index, const double* values,
                                        const std::uint64_t* stops) const {
    while (true) {
      // Every chain ends at a fixed stop, so this search ends too.
      std::uint64_t ahead = stops[index / word_bits] >> (index % word_bits);
      while (ahead == 0) {
        index = (index / word_bits + 1) * word_bits;
        ahead = stops[index / word_bits];
      }
      const ChainNode& node = chain_[index + static_cast<std::size_t>(std::countr_zero(ahead))];
      if (node.feature == no_feature) return node.next[0];
      index = node.next[node.side(values[node.feature])];
    }
  }

  static constexpr std::size_t max_marks_per_tree = 8;
  /// About this many words can be copied in the time that it takes to clear one mark.
  static constexpr std::size_t words_copied_per_mark = 8;

  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  double absent_;
  std::vector<ChainNode> chain_;
  std::vector<std::uint32_t> roots_;
  /// A bit for each node.
  std::vector<std::uint64_t> fixed_stops_;
  /// The nodes that are marked for each feature, and where each feature's start.
  std::vector<std::uint32_t> marks_;
  std::vector<std::uint32_t> first_marks_;
};

}  // namespace

std::unique_ptr<TreeEngine> make_chain_engine(const TreeNodes& nodes, const TreeLeaves& leaves,
                                              double absent) {
  return std::make_unique<ChainEngine>(nodes, leaves, absent);
}

}  // namespace modelkeep
