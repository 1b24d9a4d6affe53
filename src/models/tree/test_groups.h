#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "kernels/threshold_search.h"
#include "models/tree/tree_leaves.h"

// Trees repeat the same tests many times, and all the tests of one feature are settled by finding the bin in
// which its value lies. The bit engine and the row engine both build on that, so this file lists the distinct
// tests of an ensemble by feature, and describes each tree in terms of them.
//
// A large ensemble is taken in groups of trees, each with tests of its own. That bounds the working memory of
// both engines, and lets the row engine number its tests with 16 bits.
namespace modelkeep {

/// The most leaves that a tree in a group may have.
inline constexpr std::size_t max_grouped_leaves = 4096;
/// A group takes no more trees once its tests, plus eight for each of its features, come to this many.
inline constexpr std::size_t full_group_tests = 24'000;

/// A BinarySplit without its children.
struct FeatureTest {
  /// Positions among the feature's thresholds. A value is above the one at c if its bin is above c.
  std::vector<std::uint32_t> cuts;
  bool missing_second = false;
  std::uint32_t number = 0;  ///< In the group.
};

struct TestedFeature {
  std::size_t feature;
  kernels::ThresholdSearch thresholds;
  std::vector<FeatureTest> tests;
};

struct TestedTree {
  struct Node {
    /// The leaves at or below this node run from `low` up to `high`, counted from left to right.
    std::uint16_t low = 0;
    std::uint16_t high = 0;
    std::uint16_t first_child = 0;  ///< The second child comes right after it.
    std::uint16_t test = 0;

    [[nodiscard]] bool is_leaf() const { return first_child == 0; }
  };

  std::size_t number = 0;   ///< In the ensemble.
  std::vector<Node> nodes;  ///< Level by level.
  /// The ensemble's number for each leaf, from left to right.
  std::vector<std::uint32_t> leaves;
  std::size_t depth = 0;
  double mean_depth = 0;  ///< Of the leaves.
};

struct TestGroup {
  std::vector<TestedFeature> features;
  std::size_t test_count = 0;
  std::vector<TestedTree> trees;
};

/// Groups the trees that are in use. They come sorted by their output, and in their stored order within one.
/// Empty if a tree has too many leaves, or a split that is not a BinarySplit with two different children.
[[nodiscard]] std::optional<std::vector<TestGroup>> group_tests(const TreeNodes& nodes,
                                                                const TreeLeaves& leaves);

}  // namespace modelkeep
