#include "models/tree/test_groups.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/work_scope.h"
#include "models/tree/binary_split.h"

namespace modelkeep {
namespace {

struct TestKey {
  std::size_t feature;
  bool missing_second;
  std::vector<double> cuts;

  bool operator==(const TestKey&) const = default;
};

struct TestKeyHash {
  std::size_t operator()(const TestKey& key) const {
    std::size_t hash = 2 * key.feature + std::size_t{key.missing_second};
    // Adding 0 makes -0 into 0, which it equals.
    for (const double cut : key.cuts)
      hash = std::rotl(hash * 0x9E37'79B9'7F4A'7C15, 29) ^ std::bit_cast<std::size_t>(cut + 0.0);
    return hash;
  }
};

using NumberedTest = std::pair<const TestKey, std::uint16_t>;

TestedFeature describe_feature(std::size_t feature, const std::vector<const NumberedTest*>& tests) {
  // Sets of categories repeat the same few cuts, so it pays to drop the repeats before sorting.
  std::unordered_set<double> distinct;
  for (const NumberedTest* test : tests) distinct.insert(test->first.cuts.begin(), test->first.cuts.end());
  std::vector<double> thresholds(distinct.begin(), distinct.end());
  std::ranges::sort(thresholds);

  TestedFeature described{feature, kernels::ThresholdSearch(thresholds), {}};
  for (const NumberedTest* test : tests) {
    const auto& [key, number] = *test;
    std::vector<std::uint32_t> cuts(key.cuts.size());
    described.thresholds.find_bins(key.cuts.data(), 1, cuts.size(), cuts.data());
    described.tests.push_back({std::move(cuts), key.missing_second, number});
  }
  return described;
}

/// Fills in which leaves lie below each node, given the stored node that each one came from.
void number_leaves(TestedTree& tree, const std::vector<std::size_t>& stored,
                   const std::vector<std::uint32_t>& leaf_numbers) {
  std::vector<TestedTree::Node>& nodes = tree.nodes;
  // `high` holds the count of leaves until the pass from the root down adds `low` to it.
  for (std::size_t i = nodes.size(); i-- > 0;) {
    const std::size_t child = nodes[i].first_child;
    nodes[i].high =
        nodes[i].is_leaf() ? 1 : static_cast<std::uint16_t>(nodes[child].high + nodes[child + 1].high);
  }
  tree.leaves.resize(nodes[0].high);
  std::vector<std::size_t> depths(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    TestedTree::Node& node = nodes[i];
    node.high += node.low;
    if (node.is_leaf()) {
      tree.leaves[node.low] = leaf_numbers[stored[i]];
      tree.mean_depth += static_cast<double>(depths[i]) / static_cast<double>(tree.leaves.size());
    } else {
      const std::size_t child = node.first_child;
      nodes[child].low = node.low;
      nodes[child + 1].low = node.low + nodes[child].high;
      depths[child] = depths[child + 1] = depths[i] + 1;
    }
  }
  tree.depth = depths.back();
}

class GroupBuilder {
 public:
  explicit GroupBuilder(const TreeNodes& nodes) : nodes_(nodes), leaf_numbers_(nodes.leaf_numbers()) {}

  [[nodiscard]] bool is_full() const { return tests_.size() + 8 * by_feature_.size() >= full_group_tests; }

  /// Returns false if the tree cannot be in a group.
  bool add_tree(std::size_t number) {
    TestedTree tree;
    tree.number = number;
    std::vector<std::size_t> stored{static_cast<std::size_t>(nodes_.roots[number])};
    for (std::size_t i = 0; i < stored.size(); ++i) {
      TestedTree::Node& node = tree.nodes.emplace_back();
      if (nodes_.is_leaf(stored[i])) continue;
      if (stored.size() + 2 >= 2 * max_grouped_leaves || !read_binary_split(nodes_, stored[i], split_) ||
          split_.first == split_.second)
        return false;
      node.first_child = static_cast<std::uint16_t>(stored.size());
      node.test = number_test();
      stored.insert(stored.end(), {split_.first, split_.second});
    }
    number_leaves(tree, stored, leaf_numbers_);
    trees_.push_back(std::move(tree));
    return true;
  }

  /// Hands over the trees so far, and starts a new group.
  TestGroup take_group() {
    TestGroup group{.features = {}, .test_count = tests_.size(), .trees = std::exchange(trees_, {})};
    for (const auto& [feature, tests] : by_feature_)
      group.features.push_back(describe_feature(feature, tests));
    by_feature_.clear();
    tests_.clear();
    return group;
  }

 private:
  std::uint16_t number_test() {
    key_.feature = split_.feature;
    key_.missing_second = split_.missing_second;
    key_.cuts.swap(split_.cuts);
    const auto [test, is_new] = tests_.try_emplace(key_, static_cast<std::uint16_t>(tests_.size()));
    if (is_new) by_feature_[key_.feature].push_back(&*test);
    return test->second;
  }

  const TreeNodes& nodes_;
  std::vector<std::uint32_t> leaf_numbers_;
  BinarySplit split_;
  TestKey key_ = {};
  std::unordered_map<TestKey, std::uint16_t, TestKeyHash> tests_;
  std::map<std::size_t, std::vector<const NumberedTest*>> by_feature_;
  std::vector<TestedTree> trees_;
};

}  // namespace

std::optional<std::vector<TestGroup>> group_tests(const TreeNodes& nodes, const TreeLeaves& leaves) {
  std::vector<std::size_t> order(leaves.trees);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t tree) { return leaves.first_output(tree); });
  std::vector<TestGroup> groups;
  GroupBuilder builder(nodes);
  for (const std::size_t tree : order) {
    if (!builder.add_tree(tree)) return std::nullopt;
    if (!builder.is_full() && tree != order.back()) continue;
    groups.push_back(builder.take_group());
    check_cancelled();
  }
  return groups;
}

}  // namespace modelkeep
