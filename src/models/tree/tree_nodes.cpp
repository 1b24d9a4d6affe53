#include "models/tree/tree_nodes.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "models/classical/learned.h"
#include "models/tree/float32.h"

namespace modelkeep {
namespace {

std::span<const std::int32_t> indices(Fields& fields, std::string_view name, std::size_t length) {
  return fields.tensor(name, DType::i32, {length}).values<std::int32_t>();
}

void read_categories(Fields& fields, TreeNodes& nodes) {
  if (!fields.has("category_offsets") && !fields.has("category_values") && !fields.has("category_children"))
    return;
  const auto offsets = nodes.category_offsets = indices(fields, "category_offsets", nodes.size() + 1);
  nodes.category_values = fields.tensor("category_values", DType::f64, {any_extent}).values<double>();
  const std::size_t count = nodes.category_values.size();
  if (count > max_listed_values)
    fields.refuse("category_values", fmt::format("at most {} values", max_listed_values));
  nodes.category_children = indices(fields, "category_children", count);
  if (offsets.front() != 0) refuse_element(fields, "category_offsets", 0, "0");
  if (std::cmp_not_equal(offsets.back(), count))
    refuse_element(fields, "category_offsets", nodes.size(), std::to_string(count));
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end()) {
    refuse_element(fields, "category_offsets", static_cast<std::size_t>(fall - offsets.begin()),
                   "at least the offset before it");
  }
}

/// Checks that the nodes form trees: every node but a root has exactly one parent. A child must be stored
/// after its parent, which rules out cycles and lets a single pass do the check.
class TreeChecker {
 public:
  TreeChecker(Fields& fields, const TreeNodes& nodes)
      : fields_(fields), nodes_(nodes), parents_(nodes.size(), unreached) {}

  void check() {
    for (std::size_t tree = 0; tree < nodes_.roots.size(); ++tree) {
      const std::int32_t root = nodes_.roots[tree];
      if (root < 0 || std::cmp_greater_equal(root, nodes_.size()) || parent_of(root) != unreached) {
        refuse_element(fields_, "roots", tree,
                       fmt::format("a node below {} that is no other tree's root", nodes_.size()));
      }
      parent_of(root) = no_parent;
    }
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (parents_[node] == unreached) fields_.fail("roots", fmt::format("no tree reaches node {}", node));
      nodes_.feature[node] == -1 ? check_leaf(node) : check_split(node);
    }
  }

 private:
  static constexpr std::int32_t unreached = -2;
  static constexpr std::int32_t no_parent = -1;

  std::int32_t& parent_of(std::int32_t node) { return parents_[static_cast<std::size_t>(node)]; }

  void check_leaf(std::size_t node) {
    if (nodes_.left[node] != -1) refuse_element(fields_, "left", node, "-1 at a leaf");
    if (nodes_.right[node] != -1) refuse_element(fields_, "right", node, "-1 at a leaf");
    if (nodes_.is_categorical(node))
      fields_.fail("category_offsets", fmt::format("node {} is a leaf but has categories", node));
  }

  void check_split(std::size_t node) {
    if (nodes_.feature[node] < 0 || std::cmp_greater_equal(nodes_.feature[node], nodes_.feature_count)) {
      refuse_element(fields_, "feature", node,
                     fmt::format("a feature below {}, or -1 at a leaf", nodes_.feature_count));
    }
    link(node, "left", node, nodes_.left[node]);
    if (nodes_.is_categorical(node)) return check_categories(node);
    link(node, "right", node, nodes_.right[node]);
    if (std::isnan(nodes_.threshold[node])) refuse_element(fields_, "threshold", node, "a number");
  }

  void check_categories(std::size_t node) {
    if (nodes_.right[node] != -1) refuse_element(fields_, "right", node, "-1 at a categorical split");
    std::vector<double> keys;
    auto entry = static_cast<std::size_t>(nodes_.category_offsets[node]);
    for (const double value : nodes_.categories_of(node, nodes_.category_values)) {
      if (std::isnan(value)) refuse_element(fields_, "category_values", entry, "a number");
      link(node, "category_children", entry, nodes_.category_children[entry]);
      keys.push_back(nodes_.category_key(value));
      ++entry;
    }
    std::ranges::sort(keys);
    if (std::ranges::adjacent_find(keys) != keys.end()) {
      fields_.fail("category_values", fmt::format("node {} lists a category twice", node));
    }
  }

  void link(std::size_t node, std::string_view name, std::size_t index, std::int32_t child) {
    if (std::cmp_less_equal(child, node) || std::cmp_greater_equal(child, nodes_.size())) {
      refuse_element(fields_, name, index, fmt::format("a node after {} and below {}", node, nodes_.size()));
    }
    if (parent_of(child) != unreached && std::cmp_not_equal(parent_of(child), node)) {
      refuse_element(fields_, name, index, "a node that is neither a root nor another node's child");
    }
    parent_of(child) = static_cast<std::int32_t>(node);
  }

  Fields& fields_;
  const TreeNodes& nodes_;
  std::vector<std::int32_t> parents_;
};

}  // namespace

SplitSettings::SplitSettings(Fields& fields)
    : strict(fields.choice("comparison", {"<=", "<"}, 0) == 1),
      float32_inputs(fields.flag("float32_inputs", false)),
      allow_infinite(fields.flag("allow_infinite", false)),
      six_decimals(fields.choice("category_match", {"exact", "six_decimals"}, 0) == 1) {}

AcceptedValues SplitSettings::accepted_values(bool missing) const {
  AcceptedValues accepted{.missing = missing};
  if (float32_inputs) accepted.bound = float32_overflow;
  if (allow_infinite) accepted.bound.reset();
  return accepted;
}

TreeNodes::TreeNodes(Fields& fields)
    : settings(fields),
      feature_count(fields.count("feature_count", 1, max_features)),
      roots(indices(fields, "roots", any_extent)),
      feature(indices(fields, "feature", any_extent)),
      threshold(fields.tensor("threshold", DType::f64, {size()}).values<double>()),
      left(indices(fields, "left", size())),
      right(indices(fields, "right", size())) {
  if (roots.empty()) fields.refuse("roots", "at least one tree");
  if (size() > max_tree_nodes) fields.refuse("feature", fmt::format("at most {} nodes", max_tree_nodes));
  if (const Tensor* sides = fields.optional_tensor("missing_left", DType::boolean, {size()}))
    missing_left = sides->values<bool>();
  read_categories(fields, *this);
  TreeChecker(fields, *this).check();
  leaf_count = static_cast<std::size_t>(std::ranges::count(feature, -1));
}

double TreeNodes::category_key(double value) const {
  return settings.six_decimals && value == 0 && std::signbit(value)
             ? -std::numeric_limits<double>::denorm_min()
             : value;
}

std::vector<std::int32_t> TreeNodes::leaf_depths() const {
  std::vector<std::int32_t> depths(size());
  std::vector<std::int32_t> of_leaves;
  for (std::size_t node = 0; node < size(); ++node) {
    const auto descend = [&](std::int32_t child) {
      if (child >= 0) depths[static_cast<std::size_t>(child)] = depths[node] + 1;
    };
    descend(left[node]);
    descend(right[node]);
    std::ranges::for_each(categories_of(node, category_children), descend);
    if (is_leaf(node)) of_leaves.push_back(depths[node]);
  }
  return of_leaves;
}

}  // namespace modelkeep
