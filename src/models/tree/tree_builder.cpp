#include "models/tree/tree_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/buffer.h"
#include "modelkeep/error.h"
#include "models/classical/learned.h"
#include "models/tree/tree_nodes.h"

namespace modelkeep {
namespace {

void set_flag(std::vector<std::uint8_t>& flags, TreeBuilder::Node node, bool value) {
  while (std::cmp_less(flags.size(), node)) flags.push_back(0);
  flags.push_back(value ? 1 : 0);
}

Tensor flag_tensor(const std::vector<std::uint8_t>& flags, std::size_t nodes) {
  TensorBuffer<bool> all({nodes});
  std::fill(std::ranges::copy(flags, all.data()).out, all.data() + nodes, false);
  return std::move(all).finish();
}

/// The length of a list that the nodes share, as it is stored among the offsets into that list.
std::int32_t end_offset(const std::vector<std::int32_t>& list, std::string_view what) {
  if (list.size() > max_listed_values)
    throw InvalidInput(fmt::format("expected at most {} {}, found more", max_listed_values, what));
  return static_cast<std::int32_t>(list.size());
}

}  // namespace

void TreeBuilder::reserve(std::size_t nodes) {
  feature_.reserve(nodes);
  threshold_.reserve(nodes);
  left_.reserve(nodes);
  right_.reserve(nodes);
  leaf_values_.reserve(nodes);
}

void TreeBuilder::add_tree(std::size_t node_count, FunctionRef<SourceNode(std::size_t)> describe,
                           std::size_t root) {
  struct RightChild {
    std::int64_t source;
    Node parent;
  };
  std::vector<std::uint8_t> reached(node_count);
  std::vector<RightChild> pending;
  start_tree();
  // A split's left child is added straight after it, and its right child after the left one's last leaf.
  for (auto source = static_cast<std::int64_t>(root);;) {
    if (source < 0 || std::cmp_greater_equal(source, node_count))
      throw InvalidInput(fmt::format("expected a node below {}, found {}", node_count, source));
    const auto index = static_cast<std::size_t>(source);
    if (std::exchange(reached[index], 1) != 0)
      throw InvalidInput(fmt::format("node {} is reached twice, so this is no tree", index));

    const SourceNode node = describe(index);
    if (node.test) {
      const Node added = add_split(*node.test);
      set_left(added, next());
      pending.push_back({node.right, added});
      source = node.left;
      continue;
    }
    add_leaf(node.values, node.linear);
    if (pending.empty()) return;
    source = pending.back().source;
    set_right(pending.back().parent, next());
    pending.pop_back();
  }
}

void TreeBuilder::start_tree() { roots_.push_back(next()); }

TreeBuilder::Node TreeBuilder::add_node(std::int32_t feature, double threshold) {
  if (feature_.size() == max_tree_nodes)
    throw InvalidInput(fmt::format("expected at most {} nodes, found more", max_tree_nodes));
  feature_.push_back(feature);
  threshold_.push_back(threshold);
  left_.push_back(no_node);
  right_.push_back(no_node);
  return next() - 1;
}

TreeBuilder::Node TreeBuilder::add_split(const SplitTest& test) {
  if (test.feature >= max_features)
    throw InvalidInput(fmt::format("expected a feature below {}, found {}", max_features, test.feature));
  const Node node = add_node(static_cast<std::int32_t>(test.feature), test.right_codes ? 0 : test.threshold);
  if (test.missing_left) set_flag(missing_left_, node, *test.missing_left);
  if (test.zero_is_missing) set_flag(zero_is_missing_, node, true);
  if (test.right_codes) {
    const auto first =
        set_codes_.insert(set_codes_.end(), test.right_codes->begin(), test.right_codes->end());
    std::sort(first, set_codes_.end());
    set_codes_.erase(std::unique(first, set_codes_.end()), set_codes_.end());
    set_nodes_.push_back(node);
    set_offsets_.push_back(end_offset(set_codes_, "listed categories"));
  }
  return node;
}

TreeBuilder::Node TreeBuilder::add_leaf(std::span<const double> values,
                                        const std::optional<LinearLeaf>& linear) {
  if (values.size() * leaf_count_ != leaf_values_.size()) {
    throw InvalidInput(fmt::format("expected {} values in every leaf, found {}",
                                   leaf_values_.size() / leaf_count_, values.size()));
  }
  if (linear || !linear_offsets_.empty()) add_linear(values, linear);
  for (const double value : values) leaf_values_.push_back(value);
  ++leaf_count_;
  return add_node(no_node, 0);
}

/// Once one leaf is linear, all are stored so. A constant leaf has its value as the intercept and no weights.
void TreeBuilder::add_linear(std::span<const double> values, const std::optional<LinearLeaf>& linear) {
  if (values.size() != 1)
    throw InvalidInput(fmt::format("expected 1 value in a linear leaf, found {}", values.size()));
  if (linear_offsets_.empty()) {
    linear_intercepts_ = leaf_values_;
    linear_offsets_.resize(leaf_count_ + 1);
  }
  const LinearLeaf leaf = linear.value_or(LinearLeaf{.intercept = values[0]});
  if (leaf.weights.size() != leaf.features.size()) {
    throw InvalidInput(fmt::format("expected a weight for each of a leaf's {} features, found {}",
                                   leaf.features.size(), leaf.weights.size()));
  }
  linear_intercepts_.push_back(leaf.intercept);
  linear_features_.insert(linear_features_.end(), leaf.features.begin(), leaf.features.end());
  linear_weights_.insert(linear_weights_.end(), leaf.weights.begin(), leaf.weights.end());
  linear_offsets_.push_back(end_offset(linear_features_, "weights in linear leaves"));
}

Record TreeBuilder::finish() && {
  const std::size_t nodes = feature_.size();
  Record fields{{"roots", Tensor(std::move(roots_))},
                {"feature", Tensor(std::move(feature_))},
                {"threshold", Tensor(std::move(threshold_))},
                {"left", Tensor(std::move(left_))},
                {"right", Tensor(std::move(right_))}};
  const std::size_t width = leaf_count_ == 0 ? 1 : leaf_values_.size() / leaf_count_;
  // Leaves that have values and no split above them can answer any row, but had no chance to say so.
  const bool only_values = leaf_count_ == nodes && width > 0;
  if (!missing_left_.empty() || only_values) fields.set("missing_left", flag_tensor(missing_left_, nodes));
  if (!zero_is_missing_.empty()) fields.set("zero_is_missing", flag_tensor(zero_is_missing_, nodes));
  if (!set_nodes_.empty()) {
    fields.set("set_nodes", Tensor(std::move(set_nodes_)))
        .set("set_offsets", Tensor(std::move(set_offsets_)))
        .set("set_codes", Tensor(std::move(set_codes_)));
  }
  if (width > 0) {
    fields.set("leaf_values",
               Tensor(std::move(leaf_values_), width == 1 ? Shape{leaf_count_} : Shape{leaf_count_, width}));
  }
  if (!linear_offsets_.empty()) {
    fields.set("linear_intercepts", Tensor(std::move(linear_intercepts_)))
        .set("linear_offsets", Tensor(std::move(linear_offsets_)))
        .set("linear_features", Tensor(std::move(linear_features_)))
        .set("linear_weights", Tensor(std::move(linear_weights_)));
  }
  return fields;
}

}  // namespace modelkeep
