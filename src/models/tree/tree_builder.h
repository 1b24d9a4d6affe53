#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "modelkeep/record.h"

// Collects the trees that a decoder reads into the flat arrays that the tree kinds store (see TreeNodes).
namespace modelkeep {

/// What a split tests. Its spans are copied, so they need last only for the call that takes it.
struct SplitTest {
  std::size_t feature = 0;
  double threshold = 0;
  /// If given, the split has no threshold: a row goes right if its category code is one of these. They may be
  /// in any order and may repeat, and there may be none.
  std::optional<std::span<const std::int32_t>> right_codes = {};
  /// Whether NaN goes left. If no split of an ensemble says, the model refuses NaN.
  std::optional<bool> missing_left = {};
  /// Whether 0 goes where NaN does, in place of being compared with the threshold.
  bool zero_is_missing = false;
};

/// A leaf that answers with `intercept` plus the weighted features of the row.
struct LinearLeaf {
  double intercept = 0;
  std::span<const std::int32_t> features = {};
  std::span<const double> weights = {};
};

/// A node as its file numbers it. It is a leaf unless it has a `test`.
struct SourceNode {
  std::optional<SplitTest> test = {};
  std::int64_t left = -1;
  std::int64_t right = -1;
  /// A leaf's values. Every leaf of an ensemble has the same number of them.
  std::span<const double> values = {};
  /// If given, `values` is the answer only for a row in which one of the features is NaN.
  std::optional<LinearLeaf> linear = {};
};

/// Its functions throw InvalidInput, which names neither the file nor the tree; the decoder adds those.
class TreeBuilder {
 public:
  using Node = std::int32_t;
  static constexpr Node no_node = -1;

  /// Makes room for this many nodes in all, which spares copying them as more are added.
  void reserve(std::size_t nodes);

  /// Adds a tree whose file numbers its nodes from 0 to `node_count` - 1, in any order. `describe` is called
  /// once for each node that `root` reaches, and other nodes are dropped. Refuses a child that is out of
  /// range or is reached twice, which also rules out cycles. Does not recurse.
  void add_tree(std::size_t node_count, FunctionRef<SourceNode(std::size_t)> describe, std::size_t root = 0);

  /// For a file that nests its nodes: call `start_tree`, add each node before its children, and link them.
  void start_tree();
  Node add_split(const SplitTest& test);
  Node add_leaf(std::span<const double> values = {}, const std::optional<LinearLeaf>& linear = {});
  void set_left(Node parent, Node child) { left_[static_cast<std::size_t>(parent)] = child; }
  void set_right(Node parent, Node child) { right_[static_cast<std::size_t>(parent)] = child; }

  [[nodiscard]] std::size_t tree_count() const { return roots_.size(); }
  /// The number that the next node will get.
  [[nodiscard]] Node next() const { return static_cast<Node>(feature_.size()); }

  /// The fields `roots`, `feature`, `threshold`, `left` and `right`, and those of the optional ones that the
  /// nodes need. `leaf_values` is [leaves] if each leaf has one value, and otherwise [leaves, values].
  [[nodiscard]] Record finish() &&;

 private:
  Node add_node(std::int32_t feature, double threshold);
  void add_linear(std::span<const double> values, const std::optional<LinearLeaf>& linear);

  std::vector<Node> roots_;
  std::vector<std::int32_t> feature_;
  std::vector<double> threshold_;
  std::vector<Node> left_;
  std::vector<Node> right_;
  /// These two are empty until a split needs them, and may end before the last node.
  std::vector<std::uint8_t> missing_left_;
  std::vector<std::uint8_t> zero_is_missing_;

  std::vector<Node> set_nodes_;
  std::vector<std::int32_t> set_offsets_ = {0};
  std::vector<std::int32_t> set_codes_;

  std::size_t leaf_count_ = 0;
  std::vector<double> leaf_values_;
  /// Empty until a leaf is linear.
  std::vector<double> linear_intercepts_;
  std::vector<std::int32_t> linear_offsets_;
  std::vector<std::int32_t> linear_features_;
  std::vector<double> linear_weights_;
};

}  // namespace modelkeep
