#include "models/tree/tree_nodes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/numbers.h"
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
  nodes.category_values = fields.tensor("category_values", DType::f64, {any_extent}).values<double>();
  const std::size_t count = nodes.category_values.size();
  if (count > max_listed_values)
    fields.refuse("category_values", fmt::format("at most {} values", max_listed_values));
  nodes.category_children = indices(fields, "category_children", count);
  nodes.category_offsets = read_offsets(fields, "category_offsets", nodes.size(), count);
  for (const std::string_view name : {"set_nodes", "zero_is_missing", "zero_within", "missing_value"}) {
    if (fields.has(name)) fields.fail(name, "does not apply to trees that have category_values");
  }
}

void read_sets(Fields& fields, TreeNodes& nodes) {
  if (!fields.has("set_nodes") && !fields.has("set_offsets") && !fields.has("set_codes")) return;
  nodes.set_nodes = indices(fields, "set_nodes", any_extent);
  const auto codes = nodes.set_codes = indices(fields, "set_codes", any_extent);
  if (codes.size() > max_listed_values)
    fields.refuse("set_codes", fmt::format("at most {} codes", max_listed_values));
  nodes.set_offsets = read_offsets(fields, "set_offsets", nodes.set_nodes.size(), codes.size());
  for (std::size_t set = 0; set < nodes.set_nodes.size(); ++set) {
    const std::int32_t node = nodes.set_nodes[set];
    if (node <= (set == 0 ? -1 : nodes.set_nodes[set - 1]) || std::cmp_greater_equal(node, nodes.size()) ||
        nodes.is_leaf(static_cast<std::size_t>(node)))
      refuse_element(fields, "set_nodes", set, "a split that comes after the one before it");
    std::int32_t last = -1;
    for (auto i = static_cast<std::size_t>(nodes.set_offsets[set]);
         std::cmp_less(i, nodes.set_offsets[set + 1]); last = codes[i++]) {
      if (codes[i] <= last) refuse_element(fields, "set_codes", i, fmt::format("a code above {}", last));
    }
  }
}

void read_missing_rules(Fields& fields, TreeNodes& nodes) {
  if (const Tensor* zeros = fields.optional_tensor("zero_is_missing", DType::boolean, {nodes.size()}))
    nodes.zero_is_missing = zeros->values<bool>();
  if (const Tensor* sides = fields.optional_tensor("missing_left", DType::boolean, {nodes.size()})) {
    nodes.missing_left = sides->values<bool>();
  } else if (!nodes.zero_is_missing.empty() || nodes.settings.missing_value ||
             nodes.settings.outside_set_is_missing) {
    fields.refuse("missing_left", "a side for each node, as some inputs count as missing");
  }
}

std::optional<double> read_missing_value(Fields& fields, bool float32_inputs) {
  if (!fields.has("missing_value")) return std::nullopt;
  const double value = fields.number("missing_value", {.low = -infinity, .high = infinity});
  return float32_inputs ? round_to_float32(value) : value;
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

std::span<const std::int32_t> read_offsets(Fields& fields, std::string_view name, std::size_t groups,
                                           std::size_t count) {
  const auto offsets = indices(fields, name, groups + 1);
  if (offsets.front() != 0) refuse_element(fields, name, 0, "0");
  if (std::cmp_not_equal(offsets.back(), count)) refuse_element(fields, name, groups, std::to_string(count));
  if (const auto fall = std::ranges::is_sorted_until(offsets); fall != offsets.end())
    refuse_element(fields, name, static_cast<std::size_t>(fall - offsets.begin()),
                   "at least the offset before it");
  return offsets;
}

SplitSettings::SplitSettings(Fields& fields)
    : strict(fields.choice("comparison", {"<=", "<"}, 0) == 1),
      float32_inputs(fields.flag("float32_inputs", false)),
      allow_infinite(fields.flag("allow_infinite", false)),
      six_decimals(fields.choice("category_match", {"exact", "six_decimals"}, 0) == 1),
      codes_toward_zero(fields.choice("code_rounding", {"down", "toward_zero"}, 0) == 1),
      outside_set_is_missing(fields.choice("code_outside_set", {"unlisted", "missing"}, 0) == 1),
      zero_within(fields.number("zero_within", Range::at_least(0), 0)),
      missing_value(read_missing_value(fields, float32_inputs)) {}

double SplitSettings::adjusted(double input) const {
  if (float32_inputs) input = round_to_float32(input);
  if (input == missing_value) return std::numeric_limits<double>::quiet_NaN();
  return zero_within > 0 && std::abs(input) <= zero_within ? 0 : input;
}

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
  if (roots.empty() && !fields.has("baseline")) fields.refuse("roots", "at least one tree");
  if (size() > max_tree_nodes) fields.refuse("feature", fmt::format("at most {} nodes", max_tree_nodes));
  read_missing_rules(fields, *this);
  read_categories(fields, *this);
  read_sets(fields, *this);
  TreeChecker(fields, *this).check();
  leaf_count = static_cast<std::size_t>(std::ranges::count(feature, -1));
}

std::optional<std::span<const std::int32_t>> TreeNodes::set_of(std::size_t node) const {
  const auto found = std::ranges::lower_bound(set_nodes, static_cast<std::int32_t>(node));
  if (found == set_nodes.end() || std::cmp_not_equal(*found, node)) return std::nullopt;
  const auto set = static_cast<std::size_t>(found - set_nodes.begin());
  return set_codes.first(static_cast<std::size_t>(set_offsets[set + 1]))
      .subspan(static_cast<std::size_t>(set_offsets[set]));
}

double TreeNodes::category_key(double value) const {
  return settings.six_decimals && value == 0 && std::signbit(value)
             ? -std::numeric_limits<double>::denorm_min()
             : value;
}

std::vector<std::uint32_t> TreeNodes::leaf_numbers() const {
  std::vector<std::uint32_t> numbers(size());
  for (std::size_t node = 1; node < size(); ++node)
    numbers[node] = numbers[node - 1] + (is_leaf(node - 1) ? 1 : 0);
  return numbers;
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
