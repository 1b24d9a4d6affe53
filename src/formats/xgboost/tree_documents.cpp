#include "formats/xgboost/tree_documents.h"

#include <algorithm>
#include <utility>

#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep::xgboost {
namespace {

template <class T>
std::span<const T> find_values(Fields& fields, std::string_view name) {
  return fields.has(name) ? fields.tensor(name).values<T>() : std::span<const T>();
}

/// `training` is free in form, so a statistic that does not fit the nodes is taken as absent.
std::span<const float> find_node_statistic(Fields& fields, std::string_view name, std::size_t nodes) {
  const FieldValue value = fields["training"][name];
  if (!value.is(ValueType::tensor)) return {};
  const Tensor& tensor = value.get()->tensor();
  return tensor.dtype() == DType::f32 && tensor.size() == nodes ? tensor.values<float>()
                                                                : std::span<const float>();
}

/// One tree's lists, as XGBoost names and types them.
struct TreeLists {
  std::vector<float> base_weights;
  std::vector<std::int32_t> categories;
  std::vector<std::int32_t> categories_nodes;
  std::vector<std::int64_t> categories_segments;
  std::vector<std::int64_t> categories_sizes;
  std::vector<std::uint8_t> default_left;
  std::vector<float> leaf_weights;
  std::vector<std::int32_t> left_children;
  std::vector<float> loss_changes;
  std::vector<std::int32_t> parents;
  std::vector<std::int32_t> right_children;
  std::vector<float> split_conditions;
  std::vector<std::int32_t> split_indices;
  std::vector<std::uint8_t> split_type;
  std::vector<float> sum_hessian;
};

class StoredForest {
 public:
  explicit StoredForest(Fields& fields)
      : features_(fields.count("feature_count")),
        feature_(find_values<std::int32_t>(fields, "feature")),
        threshold_(find_values<double>(fields, "threshold")),
        left_(find_values<std::int32_t>(fields, "left")),
        right_(find_values<std::int32_t>(fields, "right")),
        missing_left_(find_values<bool>(fields, "missing_left")),
        set_nodes_(find_values<std::int32_t>(fields, "set_nodes")),
        set_offsets_(find_values<std::int32_t>(fields, "set_offsets")),
        set_codes_(find_values<std::int32_t>(fields, "set_codes")),
        leaf_values_(find_values<double>(fields, "leaf_values")),
        leaf_width_(fields.tensor("leaf_values").rank() == 2 ? fields.tensor("leaf_values").shape()[1] : 1),
        gain_(find_node_statistic(fields, "gain", feature_.size())),
        cover_(find_node_statistic(fields, "cover", feature_.size())) {
    if (missing_left_.size() != feature_.size()) refuse_field("missing_left");
    std::size_t leaves = 0;
    for (const std::int32_t feature : feature_) leaf_number_.push_back(feature == -1 ? leaves++ : 0);
  }

  /// XGBoost's predictor takes the right child to be the node after the left one, so nodes are numbered level
  /// by level.
  [[nodiscard]] Record document_of(std::int32_t root, std::size_t id) const {
    TreeLists tree;
    std::vector<std::int32_t> order = {root};
    tree.parents = {leaf_width_ > 1 ? -1 : INT32_MAX};
    for (std::size_t position = 0; position < order.size(); ++position) {
      const auto node = static_cast<std::size_t>(order[position]);
      tree.loss_changes.push_back(gain_.empty() ? 0 : gain_[node]);
      tree.sum_hessian.push_back(cover_.empty() ? 0 : cover_[node]);
      if (feature_[node] == -1) {
        add_leaf(node, tree);
        continue;
      }
      add_split(node, static_cast<std::int32_t>(order.size()), tree);
      order.insert(order.end(), {left_[node], right_[node]});
      tree.parents.insert(tree.parents.end(), 2, static_cast<std::int32_t>(position));
    }
    return as_record(tree, id);
  }

 private:
  void add_leaf(std::size_t node, TreeLists& tree) const {
    const std::span<const double> values =
        leaf_values_.subspan(leaf_number_[node] * leaf_width_, leaf_width_);
    const bool is_vector = leaf_width_ > 1;
    tree.left_children.push_back(-1);
    tree.right_children.push_back(
        is_vector ? static_cast<std::int32_t>(tree.leaf_weights.size() / leaf_width_) : -1);
    tree.split_conditions.push_back(is_vector ? 0 : static_cast<float>(values.front()));
    tree.split_indices.push_back(0);
    tree.split_type.push_back(0);
    tree.default_left.push_back(0);
    tree.base_weights.insert(tree.base_weights.end(), values.begin(), values.end());
    if (is_vector) tree.leaf_weights.insert(tree.leaf_weights.end(), values.begin(), values.end());
  }

  void add_split(std::size_t node, std::int32_t left, TreeLists& tree) const {
    const auto set = std::ranges::equal_range(set_nodes_, static_cast<std::int32_t>(node));
    if (!set.empty()) {
      const auto index = static_cast<std::size_t>(set.begin() - set_nodes_.begin());
      tree.categories_nodes.push_back(static_cast<std::int32_t>(tree.left_children.size()));
      tree.categories_segments.push_back(std::ssize(tree.categories));
      tree.categories_sizes.push_back(set_offsets_[index + 1] - set_offsets_[index]);
      tree.categories.insert(tree.categories.end(), set_codes_.begin() + set_offsets_[index],
                             set_codes_.begin() + set_offsets_[index + 1]);
    }
    tree.left_children.push_back(left);
    tree.right_children.push_back(left + 1);
    tree.split_conditions.push_back(static_cast<float>(threshold_[node]));
    if (set.empty() && tree.split_conditions.back() != threshold_[node]) refuse_field("threshold");
    tree.split_indices.push_back(feature_[node]);
    tree.split_type.push_back(set.empty() ? 0 : 1);
    tree.default_left.push_back(missing_left_[node] ? 1 : 0);
    tree.base_weights.insert(tree.base_weights.end(), leaf_width_, 0);
  }

  [[nodiscard]] Record as_record(const TreeLists& tree, std::size_t id) const {
    Record record{{"base_weights", tree.base_weights},
                  {"categories", tree.categories},
                  {"categories_nodes", tree.categories_nodes},
                  {"categories_segments", tree.categories_segments},
                  {"categories_sizes", tree.categories_sizes},
                  {"default_left", tree.default_left},
                  {"id", id},
                  {"left_children", tree.left_children},
                  {"loss_changes", tree.loss_changes},
                  {"parents", tree.parents},
                  {"right_children", tree.right_children},
                  {"split_conditions", tree.split_conditions},
                  {"split_indices", tree.split_indices},
                  {"split_type", tree.split_type},
                  {"sum_hessian", tree.sum_hessian},
                  {"tree_param", Record{{"num_deleted", "0"},
                                        {"num_feature", std::to_string(features_)},
                                        {"num_nodes", std::to_string(tree.parents.size())},
                                        {"size_leaf_vector", std::to_string(leaf_width_)}}}};
    if (leaf_width_ > 1) record.set("leaf_weights", tree.leaf_weights);
    return record;
  }

  std::size_t features_;
  std::span<const std::int32_t> feature_;
  std::span<const double> threshold_;
  std::span<const std::int32_t> left_;
  std::span<const std::int32_t> right_;
  std::span<const bool> missing_left_;
  std::span<const std::int32_t> set_nodes_;
  std::span<const std::int32_t> set_offsets_;
  std::span<const std::int32_t> set_codes_;
  std::span<const double> leaf_values_;
  std::size_t leaf_width_;
  std::span<const float> gain_;
  std::span<const float> cover_;
  std::vector<std::size_t> leaf_number_;
};

}  // namespace

void refuse_field(std::string_view name) {
  throw UnsupportedFormat("XGBoost's files cannot hold this field as it is", {.field = std::string(name)});
}

Record forest_document(Fields& fields) {
  if (!fields.has("round_ends")) refuse_field("round_ends");
  std::span<const std::int32_t> ends = find_values<std::int32_t>(fields, "round_ends");
  ends = ends.first(fields.count("rounds", 0, ends.size(), ends.size()));
  const auto roots = find_values<std::int32_t>(fields, "roots")
                         .first(ends.empty() ? 0 : static_cast<std::size_t>(ends.back()));
  const auto outputs = find_values<std::int32_t>(fields, "tree_outputs");

  const StoredForest forest(fields);
  List trees;
  List tree_info;
  for (std::size_t tree = 0; tree < roots.size(); ++tree) {
    check_cancelled();
    trees.emplace_back(forest.document_of(roots[tree], tree));
    tree_info.emplace_back(outputs.empty() ? 0 : outputs[tree]);
  }
  List starts = {Value(0)};
  starts.insert(starts.end(), ends.begin(), ends.end());
  const std::size_t first_round = ends.empty() ? 0 : static_cast<std::size_t>(ends.front());
  const std::size_t parallel = first_round / (outputs.empty() ? 1 : fields.tensor("baseline").size());
  return {
      {"gbtree_model_param", Record{{"num_parallel_tree", std::to_string(std::max<std::size_t>(parallel, 1))},
                                    {"num_trees", std::to_string(roots.size())}}},
      {"iteration_indptr", std::move(starts)},
      {"tree_info", std::move(tree_info)},
      {"trees", std::move(trees)}};
}

Record linear_document(Fields& fields) {
  const auto weights = find_values<double>(fields, "linear_weights");
  const auto biases = find_values<double>(fields, "baseline");
  const auto outputs = find_values<std::int32_t>(fields, "tree_outputs");
  // Each weight must still be the tree of one leaf that the decoder made of it.
  if (weights.size() != fields.count("feature_count") * biases.size() ||
      fields.tensor("roots").size() != weights.size() || fields.tensor("feature").size() != weights.size() ||
      fields.has("rounds"))
    refuse_field("linear_weights");
  const auto features = find_values<std::int32_t>(fields, "linear_features");
  const auto offsets = find_values<std::int32_t>(fields, "linear_offsets");
  const auto intercepts = find_values<double>(fields, "linear_intercepts");
  const auto if_missing = find_values<double>(fields, "leaf_values");
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (std::cmp_not_equal(offsets[i], i) || std::cmp_not_equal(features[i], i / biases.size()) ||
        intercepts[i] != 0 || if_missing[i] != 0 ||
        std::cmp_not_equal(outputs.empty() ? 0 : outputs[i], i % biases.size()))
      refuse_field("linear_weights");
  }
  std::vector<float> all(weights.begin(), weights.end());
  all.insert(all.end(), biases.begin(), biases.end());
  return {{"boosted_rounds", 1}, {"weights", all}};
}

}  // namespace modelkeep::xgboost
