// The constants here are cycles, fitted to timings with AVX2 on models of 2 to 4,000 leaves a tree.

#include "models/tree/engine_choice.h"

#include <algorithm>
#include <bit>

#include "core/numbers.h"
#include "core/sizes.h"
#include "kernels/tree_bits.h"

namespace modelkeep {
namespace {

/// The splits that the walk takes for a test, on average.
double walk_steps_per_test(const TestGroup& group) {
  double steps = 0;
  for (const TestedFeature& feature : group.features) {
    for (const FeatureTest& test : feature.tests)
      steps += static_cast<double>(std::bit_width(test.cuts.size() | 1U));
  }
  return group.test_count == 0 ? 1 : steps / static_cast<double>(group.test_count);
}

}  // namespace

EngineChoice::EngineChoice(std::span<const TestGroup> groups, const TreeLeaves& leaves) {
  const auto width = static_cast<double>(leaves.width);
  double nodes = 0;
  double table_bytes = 0;
  for (const TestGroup& group : groups) {
    count_tests(group);
    const double walk_steps = walk_steps_per_test(group);
    for (const TestedTree& tree : group.trees) {
      const auto depth = static_cast<double>(tree.depth);
      walk_per_row_ += 3 + width + 3 * walk_steps * std::min(depth, std::max(12.0, tree.mean_depth + 5));
      row_per_row_ += 2 + 3 * width + 2 * std::min(depth, tree.mean_depth + 3);
      bits_per_row_ += width * (kernels::has_high_codes(tree.leaves.size()) ? 2 : 1);
      bits_per_set_ += 100 + 6 * static_cast<double>(tree.leaves.size()) + 30 * (width - 1);
      nodes += static_cast<double>(tree.nodes.size());
    }
    for (const TestedFeature& feature : group.features)
      table_bytes += static_cast<double>(feature.thresholds.size() * ceil_div(feature.tests.size(), 8));
  }
  // Each of the bit engine's sums has a page of memory to itself.
  bits_per_set_ += 150 * (width - 1);
  // The row engine's tables grow with the square of a feature's tests. They must not dwarf the model.
  if (table_bytes > 64 * nodes + 1e6) row_per_row_ = infinity;
}

void EngineChoice::count_tests(const TestGroup& group) {
  for (const TestedFeature& feature : group.features) {
    const auto thresholds = static_cast<double>(feature.thresholds.size());
    row_per_row_ += 50 + static_cast<double>(feature.tests.size()) / 12;
    bits_per_row_ += 4 + std::min(thresholds / 6, thresholds <= 288 ? 12.0 : 16.0);
    bits_per_set_ += 100 + 8 * thresholds;
    for (const FeatureTest& test : feature.tests) bits_per_set_ += 3 + static_cast<double>(test.cuts.size());
  }
}

EngineKind EngineChoice::for_rows(std::size_t rows, EngineKind walker) const {
  const auto count = static_cast<double>(rows);
  const double bits =
      count * bits_per_row_ + static_cast<double>(ceil_div(rows, kernels::rows_in_set)) * bits_per_set_;
  // The walk's first row also pays to bring each tree into the cache.
  const double walk = (count + 1) * walk_per_row_ * (walker == EngineKind::compact ? 0.6 : 1);
  if (bits < std::min(walk, count * row_per_row_)) return EngineKind::bits;
  return count * row_per_row_ < walk ? EngineKind::row : walker;
}

}  // namespace modelkeep
