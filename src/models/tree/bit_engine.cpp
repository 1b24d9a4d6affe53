// Prepares groups of trees for kernels/tree_bits.h, and runs its four steps.

#include <algorithm>
#include <array>
#include <bit>

#include "kernels/tree_bits.h"
#include "models/tree/node_engines.h"
#include "models/tree/test_sets.h"

namespace modelkeep {
namespace {

using kernels::rows_in_set;
using kernels::trees_added_together;

static_assert(max_grouped_leaves <= kernels::LeafDivision::max_leaves);

/// The working memory of one thread.
template <class Sum>
struct BitScratch {
  Scratch<kernels::RowSet> sets;
  Scratch<kernels::RowSet> later;
  Scratch<kernels::LeafCodes> codes;
  Scratch<Sum> sums;  ///< [leaf width, rows_in_set]
};

/// `Sum` is the type in which leaves are added.
template <class Sum>
class BitGroup {
 public:
  BitGroup(const TestGroup& group, const TreeLeaves& leaves) : leaves_(leaves), tests_(group) {
    for (const TestedTree& tree : group.trees) add_tree(tree);
  }

  [[nodiscard]] std::size_t set_count() const { return tests_.size(); }

  void add(const RowBlock& rows, const BitScratch<Sum>& scratch, double* sums) const {
    tests_.fill(rows, scratch.sets.data());
    if (leaves_.linear) return add_linear(rows, scratch, sums);
    for (auto begin = trees_.begin(); begin != trees_.end();) {
      const auto end =
          std::find_if(begin, trees_.end(), [&](const Tree& tree) { return tree.output != begin->output; });
      add_to_output({begin, end}, rows.count, scratch, sums + begin->output);
      begin = end;
    }
  }

 private:
  struct Tree {
    const TestedTree* tested;
    std::size_t leaves;
    std::size_t output;
    std::size_t first_division;
    /// It has a table for each value of a leaf, one after another.
    std::size_t first_table;

    [[nodiscard]] std::size_t table_size() const { return std::bit_ceil(leaves); }
  };

  void add_tree(const TestedTree& tested) {
    const Tree& tree =
        trees_.emplace_back(Tree{&tested, tested.leaves.size(), leaves_.first_output(tested.number),
                                 divisions_.size(), tables_.size()});
    for (const TestedTree::Node& node : tested.nodes) {
      if (node.is_leaf()) continue;
      const std::size_t middle = tested.nodes[node.first_child].high;
      divisions_.push_back(kernels::LeafDivision::of(node.low, middle, node.high, tests_.set_of(node.test)));
    }
    tables_.resize(tables_.size() + leaves_.width * tree.table_size());
    for (std::size_t leaf = 0; leaf < tree.leaves; ++leaf) {
      for (std::size_t column = 0; column < leaves_.width; ++column) {
        tables_[tree.first_table + column * tree.table_size() + kernels::gray_code(leaf)] =
            static_cast<Sum>(leaves_.values[tested.leaves[leaf] * leaves_.width + column]);
      }
    }
  }

  void find_codes(const Tree& tree, const BitScratch<Sum>& scratch, kernels::LeafCodes& codes) const {
    kernels::find_leaf_codes(std::span(divisions_).subspan(tree.first_division, tree.leaves - 1),
                             scratch.sets.data(), scratch.later.data(), codes);
  }

  /// Adds trees that share their outputs, the first of which `sums` points at.
  void add_to_output(std::span<const Tree> trees, std::size_t rows, const BitScratch<Sum>& scratch,
                     double* sums) const {
    const auto for_each_sum = [&](auto copy) {
      for (std::size_t column = 0; column < leaves_.width; ++column) {
        for (std::size_t row = 0; row < rows; ++row)
          copy(sums[row * leaves_.outputs() + column], scratch.sums[column * rows_in_set + row]);
      }
    };
    for_each_sum([](double given, Sum& own) { own = static_cast<Sum>(given); });
    for (std::size_t first = 0; first < trees.size(); first += trees_added_together) {
      const auto together = trees.subspan(first, std::min(trees_added_together, trees.size() - first));
      for (std::size_t t = 0; t < together.size(); ++t) find_codes(together[t], scratch, scratch.codes[t]);
      for (std::size_t column = 0; column < leaves_.width; ++column) {
        std::array<kernels::CodedLeaves<Sum>, trees_added_together> coded;
        std::ranges::transform(together, coded.begin(), [&](const Tree& tree) {
          return kernels::CodedLeaves<Sum>{&tables_[tree.first_table + column * tree.table_size()],
                                           tree.leaves};
        });
        kernels::add_coded_leaves(std::span(coded).first(together.size()), scratch.codes.data(), rows,
                                  &scratch.sums[column * rows_in_set]);
      }
    }
    for_each_sum([](double& given, Sum own) { given = own; });
  }

  void add_linear(const RowBlock& rows, const BitScratch<Sum>& scratch, double* sums) const {
    kernels::LeafCodes& codes = scratch.codes[0];
    std::array<std::uint32_t, rows_in_set> reached;
    for (const Tree& tree : trees_) {
      find_codes(tree, scratch, codes);
      for (std::size_t row = 0; row < rows.count; ++row) {
        std::size_t leaf =
            codes.low[row] + (kernels::has_high_codes(tree.leaves) ? 256U * codes.high[row] : 0);
        for (const unsigned shift : {1U, 2U, 4U, 8U}) leaf ^= leaf >> shift;  // This undoes the Gray code.
        reached[row] = tree.tested->leaves[leaf];
      }
      leaves_.add(tree.tested->number, reached.data(), rows, sums);
    }
  }

  const TreeLeaves& leaves_;
  TestSets tests_;
  std::vector<Tree> trees_;
  std::vector<kernels::LeafDivision> divisions_;
  std::vector<Sum> tables_;
};

template <class Sum>
class BitEngine final : public TreeEngine {
 public:
  BitEngine(const TreeNodes& nodes, const TreeLeaves& leaves, std::span<const TestGroup> groups)
      : nodes_(nodes), leaves_(leaves) {
    for (const TestGroup& group : groups) {
      max_sets_ = std::max(max_sets_, groups_.emplace_back(group, leaves).set_count());
      for (const TestedTree& tree : group.trees) max_leaves_ = std::max(max_leaves_, tree.leaves.size());
    }
  }

  [[nodiscard]] BlockPlan plan() const override {
    return {.work = 8 * leaves_.trees + nodes_.size() / 16,
            .max_rows = 2 * rows_in_set,
            .accepted = nodes_.accepted_values(),
            .takes_float32 = true,
            .tile = rows_in_set};
  }

  void add(const RowBlock& block, double* sums) const override {
    const BitScratch<Sum> scratch{
        Scratch<kernels::RowSet>(max_sets_), Scratch<kernels::RowSet>(max_leaves_ + 1),
        Scratch<kernels::LeafCodes>(trees_added_together), Scratch<Sum>(leaves_.width * rows_in_set)};
    for (const BitGroup<Sum>& group : groups_) {
      for (std::size_t first = 0; first < block.count; first += rows_in_set) {
        group.add(part_of(block, first, std::min(rows_in_set, block.count - first)), scratch,
                  sums + first * leaves_.outputs());
      }
    }
  }

 private:
  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  std::vector<BitGroup<Sum>> groups_;
  std::size_t max_sets_ = 0;
  std::size_t max_leaves_ = 0;
};

}  // namespace

std::unique_ptr<TreeEngine> make_bit_engine(const TreeNodes& nodes, const TreeLeaves& leaves,
                                            std::span<const TestGroup> groups) {
  if (leaves.float32_sums) return std::make_unique<BitEngine<float>>(nodes, leaves, groups);
  return std::make_unique<BitEngine<double>>(nodes, leaves, groups);
}

}  // namespace modelkeep
