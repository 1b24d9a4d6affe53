// Reads the document that XGBoost saves as JSON or as UBJSON. Its parameters are text, even the numbers.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/parse_number.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/xgboost/booster.h"
#include "modelkeep/error.h"

namespace modelkeep::xgboost {
namespace {

constexpr int newest_major = 3;

template <class T>
T parse_parameter(JsonNode node) {
  const std::optional<T> value = whole_text_as<T>(node.text());
  if (!value) node.refuse(std::is_integral_v<T> ? "a count" : "a number");
  return *value;
}

std::optional<std::size_t> find_count(JsonNode parameters, std::string_view name) {
  const std::optional<JsonNode> node = parameters.find(name);
  if (!node) return std::nullopt;
  return parse_parameter<std::uint32_t>(*node);
}

std::size_t count_at(JsonNode parameters, std::string_view name) {
  return parse_parameter<std::uint32_t>(parameters[name]);
}

/// One number, or from 3.1 a list in brackets.
std::vector<float> read_base_score(JsonNode node) {
  if (!node.text().starts_with('[')) return {parse_parameter<float>(node)};
  try {
    const JsonDocument list = read_json_document(node.text(), JsonReals::f32);
    return {list.root().numbers().begin(), list.root().numbers().end()};
  } catch (const CorruptFile&) {
    node.refuse("a list of numbers");
  }
}

Release read_release(JsonNode node) {
  const std::vector<std::int32_t> parts = node.integers(0, INT32_MAX, 3);
  const Release release{parts[0], parts[1], parts[2]};
  // Releases have changed what a field means without renaming it.
  if (release[0] > newest_major) {
    throw UnsupportedFormat(
        fmt::format("XGBoost {} saved this, and modelkeep knows the files of {}.x and older",
                    release_text(release), newest_major));
  }
  if (release[0] == 0) node.refuse("a release from 1.0 on");
  return release;
}

std::vector<std::string> find_texts(JsonNode learner, std::string_view name, std::size_t count) {
  std::vector<std::string> texts;
  const std::optional<JsonNode> list = learner.find(name);
  if (!list) return texts;
  for (const JsonNode item : list->items()) texts.emplace_back(item.text());
  if (!texts.empty() && texts.size() != count)
    list->fail(expected_found(counted(count, "item"), std::to_string(texts.size())));
  return texts;
}

std::vector<double> copy_numbers(JsonNode node, std::optional<std::size_t> count = {}) {
  const std::span<const double> numbers = node.numbers(count);
  return {numbers.begin(), numbers.end()};
}

std::vector<float> find_statistic(JsonNode tree, std::string_view name, std::size_t nodes) {
  const std::optional<JsonNode> list = tree.find(name);
  if (!list || list->numbers().size() != nodes) return {};
  return {list->numbers().begin(), list->numbers().end()};
}

void read_leaves(JsonNode node, Tree& tree) {
  const std::size_t nodes = tree.left.size();
  tree.leaf_width = std::max<std::size_t>(find_count(node["tree_param"], "size_leaf_vector").value_or(1), 1);
  if (const std::optional<JsonNode> weights = node.find("leaf_weights"); weights && tree.leaf_width > 1) {
    // From 3.2, vector leaves have a table of their own, and a leaf's right child is its row there.
    tree.leaf_values = copy_numbers(*weights);
    tree.leaf_row = tree.right;
    return;
  }
  tree.leaf_values =
      tree.leaf_width == 1 ? tree.threshold : copy_numbers(node["base_weights"], nodes * tree.leaf_width);
  tree.leaf_row.resize(nodes);
  std::iota(tree.leaf_row.begin(), tree.leaf_row.end(), 0);
}

void read_category_sets(JsonNode node, Tree& tree) {
  const std::optional<JsonNode> types = node.find("split_type");
  if (!types) return;
  const std::vector<std::int32_t> is_categorical = types->integers(0, 1, tree.left.size());
  if (std::ranges::count(is_categorical, 1) == 0) return;
  const std::vector<std::int32_t> codes = node["categories"].integers(0, INT32_MAX);
  const auto most = static_cast<std::int32_t>(std::min<std::size_t>(codes.size(), INT32_MAX));
  const auto owners = node["categories_nodes"].integers(0, static_cast<std::int32_t>(tree.left.size()) - 1);
  const auto starts = node["categories_segments"].integers(0, most, owners.size());
  const auto sizes = node["categories_sizes"].integers(0, most, owners.size());
  std::int32_t end = 0;
  for (std::size_t set = 0; set < owners.size(); ++set) {
    if (starts[set] < end || sizes[set] > most - starts[set])
      node["categories_segments"].fail("the sets overlap, or pass the end of the categories");
    end = starts[set] + sizes[set];
    const auto owner = static_cast<std::size_t>(owners[set]);
    if (is_categorical[owner] != 0)
      tree.categories[owner].assign(codes.begin() + starts[set], codes.begin() + end);
  }
  for (std::size_t index = 0; index < tree.left.size(); ++index) {
    if (is_categorical[index] != 0 && tree.left[index] != -1 && !tree.categories.contains(index))
      node["categories_nodes"].fail(fmt::format("the categorical split {} is not listed", index));
  }
}

Tree read_document_tree(JsonNode node) {
  const std::size_t nodes = count_at(node["tree_param"], "num_nodes");
  Tree tree;
  tree.left = node["left_children"].integers(-1, INT32_MAX, nodes);
  tree.right = node["right_children"].integers(-1, INT32_MAX, nodes);
  tree.feature = node["split_indices"].integers(INT32_MIN, INT32_MAX, nodes);
  tree.default_left = node["default_left"].integers(0, 1, nodes);
  tree.threshold = copy_numbers(node["split_conditions"], nodes);
  tree.gain = find_statistic(node, "loss_changes", nodes);
  tree.cover = find_statistic(node, "sum_hessian", nodes);
  read_leaves(node, tree);
  read_category_sets(node, tree);
  return tree;
}

void read_document_forest(JsonNode model, Booster& booster) {
  const std::vector<JsonNode> trees = model["trees"].items();
  const JsonNode parameters = model["gbtree_model_param"];
  if (count_at(parameters, "num_trees") != trees.size())
    parameters["num_trees"].refuse(fmt::format("{}, the number of trees", trees.size()));
  booster.parallel_trees = find_count(parameters, "num_parallel_tree");
  for (const JsonNode tree : trees) {
    // XGBoost puts each tree where its id says, and writes them in that order.
    const auto position = static_cast<std::int64_t>(booster.trees.size());
    if (tree["id"].number() != static_cast<double>(position)) tree["id"].refuse(std::to_string(position));
    booster.trees.push_back(read_document_tree(tree));
  }
  booster.tree_outputs =
      model["tree_info"].integers(0, static_cast<std::int32_t>(booster.outputs - 1), trees.size());
  if (const std::optional<JsonNode> starts = model.find("iteration_indptr")) {
    std::vector<std::int32_t> ends = starts->integers(0, INT32_MAX);
    if (ends.empty() || ends.front() != 0) starts->fail("expected a list that starts with 0");
    booster.round_ends.emplace(ends.begin() + 1, ends.end());
  }
}

/// Text is stored as signed bytes, and `offsets` says where each name starts and where the last ends.
std::vector<std::string> read_category_texts(JsonNode entry) {
  const std::vector<std::int32_t> bytes = entry["values"].integers(INT8_MIN, UINT8_MAX);
  const std::vector<std::int32_t> offsets =
      entry["offsets"].integers(0, static_cast<std::int32_t>(bytes.size()));
  if (!std::ranges::is_sorted(offsets)) entry["offsets"].fail("the offsets fall");
  std::vector<std::string> names;
  for (std::size_t i = 1; i < offsets.size(); ++i)
    names.emplace_back(bytes.begin() + offsets[i - 1], bytes.begin() + offsets[i]);
  return names;
}

/// UBJSON has no unsigned type wider than a byte, so a large unsigned category is stored as a negative
/// number.
std::vector<double> read_category_numbers(JsonNode values, std::int32_t type) {
  const bool is_unsigned = (type - first_integer_type) % 2 == 1;
  const int bits = 8 << ((type - first_integer_type) / 2);
  std::vector<double> numbers = copy_numbers(values);
  for (double& number : numbers) number += is_unsigned && number < 0 ? std::ldexp(1.0, bits) : 0;
  return numbers;
}

/// Before 3.4, XGBoost measured the names from pandas in characters and then cut them as if in bytes. The
/// pieces can look sound, so none can be trusted once a name goes beyond ASCII.
bool may_be_miscut(const std::vector<std::string>& names, const Release& release) {
  const auto beyond_ascii = [](const std::string& name) {
    return std::ranges::any_of(name, [](unsigned char byte) { return byte > INT8_MAX; });
  };
  return release < Release{3, 4, 0} && std::ranges::any_of(names, beyond_ascii);
}

void read_category_names(JsonNode encodings, Booster& booster) {
  const std::vector<JsonNode> entries = encodings.items();
  if (entries.empty()) return;
  if (entries.size() != booster.features)
    encodings.fail(expected_found(counted(booster.features, "item"), std::to_string(entries.size())));
  booster.category_types.resize(entries.size());
  for (std::size_t feature = 0; feature < entries.size(); ++feature) {
    const JsonNode entry = entries[feature];
    if (!entry.find("offsets")) {
      if (entry["values"].numbers().empty()) continue;
      const auto type =
          static_cast<std::int32_t>(entry["type"].integer(first_integer_type, last_integer_type));
      booster.category_types[feature] = type;
      booster.categories.emplace(feature, Tensor(read_category_numbers(entry["values"], type)));
      continue;
    }
    std::vector<std::string> names = read_category_texts(entry);
    if (may_be_miscut(names, booster.release)) {
      warn(
          fmt::format("XGBoost {} damages category names that go beyond ASCII, so feature {} takes codes in "
                      "place of names: "
                      "the positions from 0 among the categories that it was trained with",
                      release_text(booster.release),
                      booster.feature_names.empty() ? std::to_string(feature)
                                                    : in_quotes(booster.feature_names[feature])));
    } else if (!names.empty()) {
      if (!std::ranges::all_of(names, is_utf8)) entry["values"].fail("a category's name is not UTF-8");
      booster.categories.emplace(feature, Tensor(std::move(names)));
    }
  }
}

void read_gradient_booster(JsonNode node, bool with_category_names, Booster& booster) {
  const std::string_view name = node["name"].text();
  expect_known_booster(name);
  const JsonNode model = name == "dart" ? node["gbtree"]["model"] : node["model"];
  if (name == "gblinear") {
    booster.linear_weights = copy_numbers(model["weights"]);
    return;
  }
  read_document_forest(model, booster);
  // From 3.3, dart is no booster of its own, and only its weights show it. They move into the model in 3.4.
  std::optional<JsonNode> weights = name == "dart" ? node["weight_drop"] : node.find("weight_drop");
  if (!weights) weights = model.find("weight_drop");
  if (weights && (name == "dart" || !weights->numbers().empty()))
    booster.tree_weights = copy_numbers(*weights);
  if (const std::optional<JsonNode> categories = model.find("cats"); categories && with_category_names)
    read_category_names((*categories)["enc"], booster);
}

}  // namespace

Record read_objective_settings(JsonNode objective) {
  Record settings;
  for (const JsonNode section : objective.items()) {
    if (!section.is(JsonType::object)) continue;
    for (const JsonNode setting : section.items()) {
      if (setting.is(JsonType::text) && is_utf8(setting.key()) && is_utf8(setting.text()))
        settings.set(std::string(setting.key()), setting.text());
    }
  }
  return settings;
}

Booster read_document(JsonNode root, std::size_t file_bytes, bool with_category_names) {
  // A memory snapshot holds the model beside the settings of its training.
  if (const std::optional<JsonNode> model = root.find("Model")) root = *model;
  const JsonNode learner = root["learner"];
  if (learner.find("learner_train_param")) {
    throw UnsupportedFormat(
        "this is XGBoost's save_config, which holds the settings but no trees; save the model with "
        "save_model");
  }
  Booster booster;
  booster.release = read_release(root["version"]);
  const JsonNode parameters = learner["learner_model_param"];
  booster.features = count_at(parameters, "num_feature");
  booster.outputs = output_count(count_at(parameters, "num_class"),
                                 find_count(parameters, "num_target").value_or(1), file_bytes);
  booster.base_score = read_base_score(parameters["base_score"]);
  booster.objective = learner["objective"]["name"].text();
  booster.objective_settings = read_objective_settings(learner["objective"]);
  for (const JsonNode attribute : learner["attributes"].items())
    booster.attributes.emplace(attribute.key(), attribute.text());
  booster.feature_names = find_texts(learner, "feature_names", booster.features);
  booster.feature_types = find_texts(learner, "feature_types", booster.features);
  read_gradient_booster(learner["gradient_booster"], with_category_names, booster);
  return booster;
}

}  // namespace modelkeep::xgboost
