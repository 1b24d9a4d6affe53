// Reads the file that CatBoost's `save_model(format="json")` writes.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <tuple>
#include <utility>

#include "core/parse_number.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/catboost/saved_model.h"
#include "models/tree/symmetric_ensemble.h"

namespace modelkeep::catboost {
namespace {

constexpr std::int32_t lowest_int = std::numeric_limits<std::int32_t>::min();
constexpr std::int32_t highest_int = std::numeric_limits<std::int32_t>::max();

std::int32_t int_of(const JsonNode& node) {
  return static_cast<std::int32_t>(node.integer(lowest_int, highest_int));
}
float float_of(const JsonNode& node) { return static_cast<float>(node.number()); }

/// CatBoost writes an empty list as null, or leaves it out.
std::optional<JsonNode> find_filled(const JsonNode& parent, std::string_view name) {
  const std::optional<JsonNode> node = parent.find(name);
  return node && node->is(JsonType::null) ? std::nullopt : node;
}

std::vector<JsonNode> items_in(const JsonNode& parent, std::string_view name) {
  const std::optional<JsonNode> node = find_filled(parent, name);
  return node ? node->items() : std::vector<JsonNode>();
}

std::vector<float> borders_in(const JsonNode& feature) {
  const std::optional<JsonNode> node = find_filled(feature, "borders");
  const auto numbers = node ? node->numbers() : std::span<const double>();
  return {numbers.begin(), numbers.end()};
}

/// The position of the node's text among `names`.
std::size_t choice_of(const JsonNode& node, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, node.text());
  if (found != names.end()) return static_cast<std::size_t>(found - names.begin());
  const std::vector<std::string> known(names.begin(), names.end());
  throw UnsupportedFormat(expected_found(listing(known), in_quotes(node.text())), {.field = node.path()});
}

Feature feature_of(const JsonNode& node) {
  // Older releases have only the second, and only if they were given the training data when saving.
  std::optional<JsonNode> name = node.find("feature_id");
  if (!name) name = node.find("feature_name");
  return {.index = int_of(node["feature_index"]),
          .column = int_of(node["flat_feature_index"]),
          .name = std::string(name ? name->text() : "")};
}

CtrBase ctr_base_of(const JsonNode& ctr) {
  CtrBase base{.type = static_cast<CtrType>(
                   choice_of(ctr["ctr_type"], {"Borders", "Buckets", "BinarizedTargetMeanValue",
                                               "FloatTargetMeanValue", "Counter", "FeatureFreq"}))};
  for (const JsonNode& element : ctr["elements"].items()) {
    const std::size_t sort = choice_of(element["combination_element"],
                                       {"cat_feature_value", "float_feature", "cat_feature_exact_value"});
    if (sort == 0) {
      base.category_features.push_back(int_of(element["cat_feature_index"]));
    } else if (sort == 1) {
      base.float_tests.push_back(
          {int_of(element["float_feature_index"]), std::bit_cast<std::int32_t>(float_of(element["border"]))});
    } else {
      base.one_hot_tests.push_back({int_of(element["cat_feature_index"]), int_of(element["value"])});
    }
  }
  return base;
}

std::uint64_t key_of(const JsonNode& node) {
  const std::optional<std::uint64_t> key = whole_text_as<std::uint64_t>(node.text());
  if (!key) node.refuse("a key in decimal digits");
  return *key;
}

/// `hash_map` is one flat list, in which each key is followed by its row.
CtrTable table_of(const JsonNode& node, CtrType type) {
  check_cancelled();
  const std::vector<JsonNode> items = items_in(node, "hash_map");
  const auto stride = static_cast<std::size_t>(
      node["hash_stride"].integer(is_counter(type) ? 2 : 3, is_counter(type) ? 2
                                                            : is_mean(type)  ? 3
                                                                             : highest_int));
  if (items.size() % stride != 0)
    node["hash_map"].fail(fmt::format("its length is no multiple of {}", stride));
  CtrTable table{.row_width = stride - 1, .counter_denominator = int_of(node["counter_denominator"])};
  for (std::size_t first = 0; first < items.size(); first += stride) {
    const std::uint64_t key = key_of(items[first]);
    if (key == CtrTable::no_key) continue;
    table.entries.push_back({key, table.entries.size()});
    for (std::size_t i = 1; i < stride; ++i) {
      const JsonNode& item = items[first + i];
      table.rows.push_back(is_mean(type) && i == 1 ? std::bit_cast<std::int32_t>(float_of(item))
                                                   : int_of(item));
    }
  }
  return table;
}

void read_ctrs(const JsonNode& root, SavedModel& saved) {
  std::map<std::string_view, JsonNode> unread;
  for (const JsonNode& table : items_in(root, "ctr_data")) unread.emplace(table.key(), table);
  for (const JsonNode& node : items_in(root["features_info"], "ctrs")) {
    const Ctr& ctr = saved.ctrs.emplace_back(Ctr{.base = ctr_base_of(node),
                                                 .target_border = int_of(node["target_border_idx"]),
                                                 .prior_numerator = float_of(node["prior_numerator"]),
                                                 .prior_denominator = float_of(node["prior_denomerator"]),
                                                 .shift = float_of(node["shift"]),
                                                 .scale = float_of(node["scale"]),
                                                 .borders = borders_in(node)});
    if (const auto table = unread.extract(node["identifier"].text()))
      saved.tables.emplace(ctr.base, table_of(table.mapped(), ctr.base.type));
  }
}

/// Whether a list of CTR settings has two of one type that divide the target into classes differently.
bool has_rival_settings(const JsonNode& list) {
  if (!list.is(JsonType::array)) return false;
  std::map<std::string_view, std::pair<double, std::string_view>> by_type;
  for (const JsonNode& settings : list.items()) {
    const std::optional<JsonNode> target = settings.find("target_binarization");
    if (!target) continue;
    const std::pair division((*target)["border_count"].number(), (*target)["border_type"].text());
    if (by_type.emplace(settings["ctr_type"].text(), division).first->second != division) return true;
  }
  return false;
}

/// Whether training may have made several tables of one type for the same combination.
bool may_have_rival_tables(ModelInfo& info) {
  constexpr std::array<std::string_view, 6> of_several_targets = {
      "MultiRMSE",   "MultiRMSEWithMissingValues",  "MultiLogloss", "MultiCrossEntropy",
      "SurvivalAft", "PythonUserDefinedMultiTarget"};
  if (std::ranges::count(of_several_targets, info.loss()) > 0) return true;
  const std::optional<JsonNode> parameters = info.json("params");
  const std::optional<JsonNode> settings = parameters ? parameters->find("cat_feature_params") : std::nullopt;
  if (!settings) return false;
  return std::ranges::any_of(settings->items(), has_rival_settings) ||
         std::ranges::any_of(items_in(*settings, "per_feature_ctrs"), has_rival_settings);
}

/// CatBoost's JSON names a table by its type and combination alone, and silently keeps only one table of each
/// name. The CTRs of a table are listed together and in rising order, so a fall shows that a table was lost.
/// But CTRs of two tables may rise by chance, and then only the training parameters can tell.
void refuse_lost_tables(SavedModel& saved) {
  const auto terms = [](const Ctr& ctr) {
    return std::tie(ctr.target_border, ctr.prior_numerator, ctr.prior_denominator, ctr.shift, ctr.scale);
  };
  const bool doubtful = saved.ctrs.size() > 1 && may_have_rival_tables(saved.info);
  for (std::size_t i = 1; i < saved.ctrs.size(); ++i) {
    const Ctr& ctr = saved.ctrs[i];
    if (ctr.base != saved.ctrs[i - 1].base || is_counter(ctr.base.type)) continue;
    if (!doubtful && terms(saved.ctrs[i - 1]) < terms(ctr)) continue;
    throw UnsupportedFormat(
        "this model has several tables of statistics for the same categories, of which CatBoost's JSON keeps "
        "only one; save the model as .cbm");
  }
}

void read_inputs(const JsonNode& features, SavedModel& saved) {
  for (const JsonNode& node : items_in(features, "float_features")) {
    Feature& feature = saved.float_features.emplace_back(feature_of(node));
    feature.borders = borders_in(node);
    feature.missing_is_highest = choice_of(node["nan_value_treatment"], {"AsIs", "AsFalse", "AsTrue"}) == 2 &&
                                 node["has_nans"].number() != 0;
  }
  for (const JsonNode& node : items_in(features, "categorical_features")) {
    const Feature& feature = saved.category_features.emplace_back(feature_of(node));
    if (const std::optional<JsonNode> hashes = find_filled(node, "values"))
      saved.one_hot_features.push_back({feature.index, hashes->integers(lowest_int, highest_int)});
  }
}

/// A split gives the number of its test, and also describes the test. The two are compared, because old
/// releases list one-hot values under the wrong features, and the numbers alone would not show that.
class SplitReader {
 public:
  explicit SplitReader(const SavedModel& saved) {
    for (const Feature& feature : saved.float_features) {
      for (const float border : feature.borders) tests_.emplace_back("FloatFeature", feature.index, border);
    }
    for (const OneHotFeature& feature : saved.one_hot_features) {
      for (const std::int32_t hash : feature.hashes)
        tests_.emplace_back("OneHotFeature", feature.category_feature, hash);
    }
    for (const Ctr& ctr : saved.ctrs) {
      for (const float border : ctr.borders) tests_.emplace_back("OnlineCtr", ctr.target_border, border);
    }
  }

  [[nodiscard]] std::int32_t test_number(const JsonNode& split) const {
    const std::int32_t number = int_of(split["split_index"]);
    const auto position = static_cast<std::size_t>(number);
    if (position >= tests_.size() || tests_[position] != described(split))
      split.fail(fmt::format("this is not test {} of features_info, as its split_index says", number));
    return number;
  }

 private:
  /// The type, the feature or a CTR's target border, and the border or hash.
  using Test = std::tuple<std::string_view, std::int32_t, double>;

  static Test described(const JsonNode& split) {
    const std::string_view type = split["split_type"].text();
    if (type == "OneHotFeature") return {type, int_of(split["cat_feature_index"]), int_of(split["value"])};
    return {type, int_of(split[type == "OnlineCtr" ? "ctr_target_border_idx" : "float_feature_index"]),
            float_of(split["border"])};
  }

  std::vector<Test> tests_;
};

/// Adds the values of `leaves` leaves. The first in the file set the dimension.
void add_leaf_values(const JsonNode& node, std::size_t leaves, SavedTrees& trees) {
  const double lone = node.is(JsonType::array) ? 0 : node.number();
  const auto values = node.is(JsonType::array) ? node.numbers() : std::span(&lone, 1);
  if (trees.leaf_values.empty())
    trees.dimension =
        static_cast<std::int32_t>(std::clamp<std::size_t>(values.size() / leaves, 1, highest_int));
  const std::size_t expected = leaves * static_cast<std::size_t>(trees.dimension);
  if (values.size() != expected)
    node.fail(expected_found(counted(expected, "value"), std::to_string(values.size())));
  trees.leaf_values.insert(trees.leaf_values.end(), values.begin(), values.end());
}

void add_symmetric_tree(const JsonNode& tree, const SplitReader& reader, SavedTrees& trees) {
  const std::vector<JsonNode> splits = items_in(tree, "splits");
  if (splits.size() > max_symmetric_depth)
    tree["splits"].refuse(fmt::format("at most {} splits", max_symmetric_depth));
  trees.sizes.push_back(static_cast<std::int32_t>(splits.size()));
  for (const JsonNode& split : splits) trees.splits.push_back(reader.test_number(split));
  add_leaf_values(tree["leaf_values"], std::size_t{1} << splits.size(), trees);
}

void add_nested_tree(const JsonNode& root, const SplitReader& reader, SavedTrees& trees) {
  struct Pending {
    JsonNode node;
    std::size_t parent;
    std::uint32_t NodeSteps::* step;
  };
  const std::size_t first = trees.splits.size();
  std::vector<Pending> pending = {{root, 0, nullptr}};
  while (!pending.empty()) {
    const auto [node, parent, step] = pending.back();
    pending.pop_back();
    const std::size_t position = trees.splits.size();
    if (step != nullptr) trees.steps[parent].*step = static_cast<std::uint32_t>(position - parent);
    trees.steps.emplace_back();
    trees.leaf_offsets.push_back(static_cast<std::uint32_t>(trees.leaf_values.size()));
    const std::optional<JsonNode> value = node.find("value");
    trees.splits.push_back(value ? 0 : reader.test_number(node["split"]));
    if (value) {
      add_leaf_values(*value, 1, trees);
      continue;
    }
    pending.push_back({node["right"], position, &NodeSteps::if_passed});
    pending.push_back({node["left"], position, &NodeSteps::if_failed});
  }
  trees.sizes.push_back(static_cast<std::int32_t>(trees.splits.size() - first));
}

/// The pair is the scale and then a list of biases. Older releases have one bias in place of the list.
void read_scale_and_bias(const JsonNode& node, SavedModel& saved) {
  const std::vector<JsonNode> pair = node.items();
  if (pair.size() != 2) node.refuse("a scale and the biases");
  saved.scale = pair[0].number();
  if (pair[1].is(JsonType::array)) {
    saved.biases.assign(pair[1].numbers().begin(), pair[1].numbers().end());
  } else if (!pair[1].is(JsonType::null)) {
    saved.biases = {pair[1].number()};
  }
}

}  // namespace

SavedModel read_json(const JsonNode& root) {
  SavedModel saved;
  for (const JsonNode& value : items_in(root, "model_info")) {
    value.is(JsonType::text) ? saved.info.add(value.key(), value.text()) : saved.info.add(value.key(), value);
  }
  read_inputs(root["features_info"], saved);
  read_ctrs(root, saved);
  refuse_lost_tables(saved);
  const SplitReader reader(saved);
  if (root.find("oblivious_trees")) {
    for (const JsonNode& tree : items_in(root, "oblivious_trees"))
      add_symmetric_tree(tree, reader, saved.trees);
  } else {
    for (const JsonNode& tree : root["trees"].items()) add_nested_tree(tree, reader, saved.trees);
  }
  if (const std::optional<JsonNode> pair = root.find("scale_and_bias")) read_scale_and_bias(*pair, saved);
  return saved;
}

}  // namespace modelkeep::catboost
