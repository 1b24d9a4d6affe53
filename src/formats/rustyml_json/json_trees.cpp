#include "formats/rustyml_json/json_trees.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "formats/rustyml/tree_wires.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {
namespace {

/// Numbers nodes in pre-order. The JSON reader's limit on nesting keeps the recursion shallow.
class Flattener {
 public:
  void add_tree(const Value& root) {
    nodes_.start_tree();
    add(root.record());
  }

  /// What each leaf holds, in node order.
  [[nodiscard]] const std::vector<const Record*>& leaves() const { return leaves_; }

  Record finish() && {
    Record trees = SplitReader().finish(std::move(nodes_));
    std::vector<std::int32_t> offsets{0};
    std::vector<double> values;
    std::vector<std::int32_t> children;
    for (const auto& categories : categories_) {
      for (const auto& [value, child] : categories) {
        values.push_back(value);
        children.push_back(child);
      }
      offsets.push_back(static_cast<std::int32_t>(values.size()));
    }
    if (values.empty()) return trees;
    return trees.set("category_offsets", Tensor(std::move(offsets)))
        .set("category_values", Tensor(std::move(values)))
        .set("category_children", Tensor(std::move(children)))
        .set("category_match", "six_decimals");
  }

 private:
  std::int32_t add(const Record& node) {
    const std::size_t index = categories_.size();
    categories_.emplace_back();
    // A decision node has its children beside its variant, and an isolation node inside it.
    const bool is_decision = node.contains("node_type");
    const Record& variant = is_decision ? node.at("node_type").record() : node;
    if (const Value* leaf = variant.find("Leaf")) {
      leaves_.push_back(&leaf->record());
      return nodes_.add_leaf();
    }
    const Record& split = variant.at("Internal").record();
    const Value& feature = split.at(is_decision ? "feature_index" : "feature");
    if (!std::in_range<std::int32_t>(feature.unsigned_integer()))
      throw InvalidInput(expected_found("the index of a feature", value_text(feature)));
    const TreeBuilder::Node number = nodes_.add_split(
        {.feature = feature.unsigned_integer(), .threshold = split.at("threshold").number()});

    const Record& links = is_decision ? node : split;
    nodes_.set_left(number, add(links.at("left").record()));
    if (!is_decision || split.at("categories").is_null()) {
      nodes_.set_right(number, add(links.at("right").record()));
      return number;
    }
    for (const auto& [key, child] : node.at("children").record()) {
      const std::optional<double> category = parse_category_key(key);
      if (!category) throw InvalidInput(expected_found("a number as Rust prints it", in_quotes(key)));
      const std::int32_t added = add(child.record());
      categories_[index].emplace_back(*category, added);
    }
    return number;
  }

  TreeBuilder nodes_;
  std::vector<const Record*> leaves_;
  /// For each node, its categories with their children.
  std::vector<std::vector<std::pair<double, std::int32_t>>> categories_;
};

Tensor class_shares(const std::vector<const Record*>& leaves) {
  const std::size_t classes = leaves[0]->at("probabilities").tensor().size();
  std::vector<double> all;
  for (const Record* leaf : leaves) {
    const auto shares = leaf->at("probabilities").tensor().values<double>();
    if (shares.size() != classes || classes == 0)
      throw InvalidInput("expected a probability for each class, as many in every leaf");
    if (leaf->at("value").number() != static_cast<double>(winning_class(shares, /*last_wins=*/true)))
      throw InvalidInput(expected_found("the most probable class", value_text(leaf->at("value"))));
    all.insert(all.end(), shares.begin(), shares.end());
  }
  return {std::move(all), {leaves.size(), classes}};
}

}  // namespace

Record flatten_decision_tree(const Value& root) {
  Flattener flattener;
  flattener.add_tree(root);
  const std::vector<const Record*> leaves = flattener.leaves();
  Record tree = std::move(flattener).finish();
  if (!leaves[0]->at("probabilities").is_null())
    return tree.set("leaf_values", class_shares(leaves)).set("tie", "last");
  std::vector<double> values;
  values.reserve(leaves.size());
  for (const Record* leaf : leaves) values.push_back(leaf->at("value").number());
  return tree.set("leaf_values", Tensor(std::move(values)));
}

Record flatten_isolation_trees(const List& trees) {
  Flattener flattener;
  for (const Value& tree : trees) flattener.add_tree(tree);
  std::vector<double> sizes;
  for (const Record* leaf : flattener.leaves())
    sizes.push_back(leaf->at(leaf->contains("size") ? "size" : "value").number());
  Record flat = std::move(flattener).finish();
  if (flat.contains("category_offsets")) throw InvalidInput("expected no categories in an isolation tree");
  return flat.set("leaf_sizes", whole_numbers(Tensor(std::move(sizes))));
}

}  // namespace modelkeep::rustyml
