// Prepares groups of trees for kernels/tree_outcomes.h: a table of outcomes for each feature, and nodes that
// name their tests by where `find_outcomes` puts them.

#include <algorithm>
#include <cstring>
#include <deque>

#include "core/sizes.h"
#include "kernels/tree_outcomes.h"
#include "models/tree/node_engines.h"

namespace modelkeep {
namespace {

// The outcomes of a group are numbered after those that its leaves use, and each feature's start a new byte.
// The last tree that a full group takes may bring a new feature with each of its splits.
static_assert(max_grouped_leaves + full_group_tests + 9 * max_grouped_leaves <= 65'536);

std::vector<std::uint8_t> outcome_lines(const TestedFeature& feature, std::size_t line_bytes) {
  const std::size_t missing = feature.thresholds.missing_bin();
  std::vector<std::uint8_t> bits((missing + 1) * line_bytes + kernels::OutcomeTable::slack);
  // First mark the bins at which an outcome changes, and then carry the changes up through the bins.
  for (std::size_t i = 0; i < feature.tests.size(); ++i) {
    const auto bit = static_cast<std::uint8_t>(1U << (i % 8));
    for (const std::size_t cut : feature.tests[i].cuts) bits[(cut + 1) * line_bytes + i / 8] |= bit;
    if (feature.tests[i].missing_second) bits[missing * line_bytes + i / 8] |= bit;
  }
  for (std::size_t byte = line_bytes; byte < missing * line_bytes; ++byte)
    bits[byte] ^= bits[byte - line_bytes];
  return bits;
}

/// `Sum` is the type in which leaves are added.
template <class Sum>
class RowGroup {
 public:
  RowGroup(const TestGroup& group, const TreeLeaves& leaves) : group_(group), leaves_(leaves) {
    for (const TestedTree& tree : group.trees) first_test_ = std::max(first_test_, tree.leaves.size());
    std::vector<std::uint16_t> outcome_of(group.test_count);
    for (const TestedFeature& feature : group.features) {
      std::size_t outcome = first_test_ + 8 * line_bytes_;
      for (const FeatureTest& test : feature.tests)
        outcome_of[test.number] = static_cast<std::uint16_t>(outcome++);
      const std::size_t bytes = ceil_div(feature.tests.size(), 8);
      tables_.push_back({feature.feature, &feature.thresholds, bytes,
                         lines_.emplace_back(outcome_lines(feature, bytes)).data()});
      line_bytes_ += bytes;
    }
    double depths = 0;
    for (const TestedTree& tree : group.trees) {
      add_tree(tree, outcome_of);
      depths += tree.mean_depth;
    }
    // Looking for walks that have ended costs about as much as two steps.
    const auto usual_depth = static_cast<std::size_t>(depths / static_cast<double>(group.trees.size()));
    forest_.first_steps = forest_.depth <= usual_depth + 3 ? forest_.depth : usual_depth;
  }

  [[nodiscard]] std::size_t scratch_bytes() const {
    return first_test_ + 8 * (line_bytes_ + kernels::OutcomeTable::slack);
  }

  /// `outcomes` and `reached` are working memory.
  void add(const RowBlock& row, std::uint8_t* outcomes, std::uint32_t* reached, double* sums) const {
    std::memset(outcomes, 0, first_test_);
    row.floats != nullptr ? kernels::find_outcomes(tables_, row.floats, outcomes + first_test_)
                          : kernels::find_outcomes(tables_, row.values, outcomes + first_test_);
    kernels::follow_outcomes(forest_, outcomes, reached);
    leaves_.linear ? add_linear(row, reached, sums) : add_constant(reached, sums);
  }

 private:
  /// Consecutive trees that add to the same sums.
  struct Run {
    std::size_t output;
    std::size_t end;
  };

  void add_tree(const TestedTree& tree, const std::vector<std::uint16_t>& outcome_of) {
    forest_.roots.push_back(static_cast<std::uint32_t>(forest_.nodes.size()));
    forest_.depth = std::max(forest_.depth, tree.depth);
    for (std::size_t i = 0; i < tree.nodes.size(); ++i) {
      const TestedTree::Node& node = tree.nodes[i];
      forest_.nodes.push_back(node.is_leaf()
                                  ? kernels::OutcomeNode{.test = node.low}
                                  : kernels::OutcomeNode{outcome_of[node.test],
                                                         static_cast<std::uint16_t>(node.first_child - i)});
    }
    first_values_.push_back(values_.size());
    for (const std::size_t leaf : tree.leaves) {
      for (const double value : std::span(leaves_.values + leaf * leaves_.width, leaves_.width))
        values_.push_back(static_cast<Sum>(value));
    }
    const std::size_t output = leaves_.first_output(tree.number);
    if (runs_.empty() || runs_.back().output != output) runs_.push_back({output, 0});
    runs_.back().end = forest_.roots.size();
  }

  void add_constant(const std::uint32_t* reached, double* sums) const {
    const std::size_t width = leaves_.width;
    std::size_t begin = 0;
    for (const auto [output, end] : runs_) {
      for (std::size_t column = 0; column < width; ++column) {
        auto sum = static_cast<Sum>(sums[output + column]);
        for (std::size_t tree = begin; tree < end; ++tree)
          sum += values_[first_values_[tree] + reached[tree] * width + column];
        sums[output + column] = sum;
      }
      begin = end;
    }
  }

  void add_linear(const RowBlock& row, const std::uint32_t* reached, double* sums) const {
    for (const TestedTree& tree : group_.trees) leaves_.add(tree.number, &tree.leaves[*reached++], row, sums);
  }

  const TestGroup& group_;
  const TreeLeaves& leaves_;
  /// The outcomes before this one belong to leaves.
  std::size_t first_test_ = 0;
  std::size_t line_bytes_ = 0;
  std::vector<kernels::OutcomeTable> tables_;
  std::vector<std::vector<std::uint8_t>> lines_;  ///< What the tables point into.
  kernels::OutcomeForest forest_;
  std::vector<Sum> values_;
  std::vector<std::size_t> first_values_;  ///< Where each tree's are.
  std::vector<Run> runs_;
};

template <class Sum>
class RowEngine final : public TreeEngine {
 public:
  RowEngine(const TreeNodes& nodes, const TreeLeaves& leaves, std::span<const TestGroup> groups)
      : nodes_(nodes), leaves_(leaves) {
    for (const TestGroup& group : groups) {
      scratch_bytes_ = std::max(scratch_bytes_, groups_.emplace_back(group, leaves).scratch_bytes());
      scratch_numbers_ = std::max(scratch_numbers_, kernels::outcome_scratch(group.trees.size()));
    }
  }

  [[nodiscard]] BlockPlan plan() const override {
    return {.work = 64 * leaves_.trees, .accepted = nodes_.accepted_values(), .takes_float32 = true};
  }

  void add(const RowBlock& block, double* sums) const override {
    const Scratch<std::uint32_t> scratch(scratch_numbers_ + ceil_div(scratch_bytes_, sizeof(std::uint32_t)));
    auto* const bytes = reinterpret_cast<std::uint8_t*>(scratch.data() + scratch_numbers_);
    for (const RowGroup<Sum>& group : groups_) {
      for (std::size_t row = 0; row < block.count; ++row)
        group.add(part_of(block, row, 1), bytes, scratch.data(), sums + row * leaves_.outputs());
    }
  }

 private:
  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  std::deque<RowGroup<Sum>> groups_;
  std::size_t scratch_bytes_ = 0;
  std::size_t scratch_numbers_ = 0;
};

}  // namespace

std::unique_ptr<TreeEngine> make_row_engine(const TreeNodes& nodes, const TreeLeaves& leaves,
                                            std::span<const TestGroup> groups) {
  if (leaves.float32_sums) return std::make_unique<RowEngine<float>>(nodes, leaves, groups);
  return std::make_unique<RowEngine<double>>(nodes, leaves, groups);
}

}  // namespace modelkeep
