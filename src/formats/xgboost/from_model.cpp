// Writing is the way out for files that XGBoost no longer reads. What an old release did differently is
// undone here: the margin becomes a base score by today's rule, and dart's weights stay folded into the
// leaves.

#include "formats/xgboost/from_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/fields.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/xgboost/objectives.h"
#include "formats/xgboost/spelling.h"
#include "formats/xgboost/tree_documents.h"

namespace modelkeep::xgboost {
namespace {

constexpr Release written_release = {3, 4, 0};

/// Every field that the decoder can set. A model with any other has been changed since.
constexpr auto writable_fields = std::to_array<std::string_view>({"roots",
                                                                  "feature",
                                                                  "threshold",
                                                                  "left",
                                                                  "right",
                                                                  "missing_left",
                                                                  "leaf_values",
                                                                  "set_nodes",
                                                                  "set_offsets",
                                                                  "set_codes",
                                                                  "code_outside_set",
                                                                  "linear_intercepts",
                                                                  "linear_offsets",
                                                                  "linear_features",
                                                                  "linear_weights",
                                                                  "tree_outputs",
                                                                  "feature_count",
                                                                  "aggregation",
                                                                  "baseline",
                                                                  "baseline_last",
                                                                  "allow_infinite",
                                                                  "comparison",
                                                                  "float32_inputs",
                                                                  "sum_precision",
                                                                  "missing_value",
                                                                  "sparse_zero_is_missing",
                                                                  "round_ends",
                                                                  "rounds",
                                                                  "link",
                                                                  "raw_scores",
                                                                  "score_threshold",
                                                                  "multilabel",
                                                                  "classes",
                                                                  "probability",
                                                                  "training",
                                                                  "targets",
                                                                  "probes"});

void check_arithmetic(Fields& fields) {
  for (const Field& field : fields.source()) {
    if (std::ranges::count(writable_fields, field.name) == 0) refuse_field(field.name);
  }
  if (fields.text("comparison", "") != "<") refuse_field("comparison");
  if (fields.text("sum_precision", "") != "f32") refuse_field("sum_precision");
  if (!fields.flag("float32_inputs", false)) refuse_field("float32_inputs");
}

void warn_of_losses(Fields& fields) {
  if (fields.has("missing_value")) {
    warn(fmt::format(
        "XGBoost's files do not say that {0} means a missing value, so pass missing={0} to XGBoost",
        fields.number("missing_value")));
  }
  if (fields.text("code_outside_set", "") == "missing") {
    warn(
        "the release that trained this model took a category as missing if its code was negative or well "
        "past "
        "those of a split; XGBoost now sends it left, so answers can differ for such codes");
  }
  if (!fields.has("classes")) return;
  const Tensor& classes = fields.tensor("classes");
  if (classes == boosting::numbered_classes(classes.size())) return;
  std::vector<std::string> labels;
  for (std::size_t i = 0; i < classes.size(); ++i) labels.push_back(in_quotes(element_text(classes, i)));
  warn(fmt::format("XGBoost's files no longer hold labels, so it will answer 0 to {} in place of {}",
                   classes.size() - 1, listing(labels, "and")));
}

/// The objective that gives the model's answers today.
Objective current_objective(std::string_view name, Fields& fields) {
  // Before 3.4, quantiles were not sorted, and no objective but the plainest leaves them as they are.
  const bool unsorted = name == "reg:quantileerror" && fields.text("link", "identity") == "identity" &&
                        fields.tensor("baseline").size() > 1;
  const Objective objective =
      find_objective(name == "reg:linear" || unsorted ? "reg:squarederror" : name, written_release);
  const std::string_view link = fields.has("classes") ? objective.link : fields.text("link", "identity");
  if (link != objective.link && (link != "identity" || objective.link != "sorted")) refuse_field("link");
  return objective;
}

Record objective_document(const Objective& objective, Fields& origin, std::size_t outputs) {
  Record document{{"name", objective.name}};
  if (objective.settings_key.empty()) return document;
  Record settings;
  if (origin.has("objective_settings") && origin.text("objective") == objective.name) {
    Fields& stored = origin.record("objective_settings");
    for (const Field& setting : stored.source()) settings.set(setting.name, stored.text(setting.name));
  }
  if (objective.link == "softmax") settings.set("num_class", std::to_string(outputs));
  return document.set(std::string(objective.settings_key), std::move(settings));
}

std::string base_score_text(const Objective& objective, const std::vector<float>& margins) {
  const std::vector<float> bases = base_scores_for(objective.start, margins, written_release);
  const std::vector<float> reached = margins_of(objective.start, bases, written_release);
  std::string list;
  for (std::size_t i = 0; i < bases.size(); ++i) {
    constexpr float rounding = 1e-6F;
    if (!(std::abs(reached[i] - margins[i]) <= rounding * std::max(std::abs(margins[i]), 1.0F)))
      refuse_field("baseline");
    list += fmt::format("{}{}", i == 0 ? "" : ",", real_text(bases[i]));
  }
  // Releases before 3.1 misread a list, so it is written only where it is needed.
  const bool all_equal = std::ranges::count(bases, bases.front()) == std::ssize(bases);
  return all_equal ? real_text(bases.front()) : "[" + list + "]";
}

Record text_encoding(std::span<const std::string> names) {
  std::vector<std::int32_t> offsets;
  std::vector<std::int8_t> bytes;
  if (!names.empty()) offsets.push_back(0);
  for (const std::string& name : names) {
    bytes.insert(bytes.end(), name.begin(), name.end());
    offsets.push_back(static_cast<std::int32_t>(bytes.size()));
  }
  return {{"offsets", offsets}, {"values", bytes}};
}

/// XGBoost compares a column's integer type with that of training, so each is written in its own.
Record number_encoding(std::span<const double> values, std::int32_t type) {
  const auto as = [&]<class Stored>(Stored) {
    std::vector<Stored> stored;
    for (const double value : values) {
      if (value != std::floor(value) || std::abs(value) > 0x1p53) refuse_field("categories");
      stored.push_back(static_cast<Stored>(static_cast<std::int64_t>(value)));
    }
    return Record{{"type", type}, {"values", stored}};
  };
  switch (std::int64_t{type} - first_integer_type) {
    case 0: return as(std::int8_t{});
    case 1: return as(std::uint8_t{});
    case 2:
    case 3: return as(std::int16_t{});
    case 4:
    case 5: return as(std::int32_t{});
    case 6:
    case 7: return as(std::int64_t{});
    default: refuse_field("categories");
  }
}

bool comes_before(double first, double second) { return first < second; }
/// XGBoost compares text as signed bytes, so that which goes beyond ASCII comes first.
bool comes_before(const std::string& first, const std::string& second) {
  return std::ranges::lexicographical_compare(first, second, std::less<signed char>());
}

/// Appends the codes in the order of their categories, which XGBoost searches by halving.
template <class T>
void append_sorted_codes(std::span<const T> categories, std::vector<std::int32_t>& codes) {
  std::vector<std::int32_t> order(categories.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::int32_t first, std::int32_t second) {
    return comes_before(categories[static_cast<std::size_t>(first)],
                        categories[static_cast<std::size_t>(second)]);
  });
  codes.insert(codes.end(), order.begin(), order.end());
}

Record categories_document(const boosting::Categories& categories, std::size_t features, Fields& origin) {
  List encodings;
  std::vector<std::int32_t> segments;
  std::vector<std::int32_t> sorted;
  if (!categories.empty()) segments.push_back(0);
  for (std::size_t feature = 0; feature < features && !categories.empty(); ++feature) {
    const auto found = categories.find(feature);
    if (found == categories.end()) {
      encodings.emplace_back(text_encoding({}));
    } else if (found->second.dtype() == DType::text) {
      encodings.emplace_back(text_encoding(found->second.values<std::string>()));
      append_sorted_codes(found->second.values<std::string>(), sorted);
    } else {
      const auto types = origin.tensor("category_types", DType::i32, {features}).values<std::int32_t>();
      encodings.emplace_back(number_encoding(found->second.values<double>(), types[feature]));
      append_sorted_codes(found->second.values<double>(), sorted);
    }
    segments.push_back(static_cast<std::int32_t>(sorted.size()));
  }
  return {{"enc", std::move(encodings)}, {"feature_segments", segments}, {"sorted_idx", sorted}};
}

}  // namespace

Record to_document(const Model& model) {
  const std::optional<boosting::BoostedModel> parts = boosting::take_apart(model);
  if (!parts || origin_text(model, "format") != "xgboost")
    throw UnsupportedFormat("the xgboost format holds only models as they came from XGBoost");
  Fields fields(parts->trees);
  Fields origin(parts->origin, "origin");
  check_arithmetic(fields);
  const Objective objective = current_objective(origin.text("objective"), fields);
  const std::size_t features = fields.count("feature_count");
  const std::span<const double> baseline = fields.tensor("baseline").values<double>();
  std::vector<float> margins(baseline.begin(), baseline.end());

  const bool is_linear = fields.has("linear_weights");
  Record booster = is_linear ? linear_document(fields) : forest_document(fields);
  // A linear model's biases hold the margins.
  if (is_linear) std::ranges::fill(margins, 0.0F);
  if (!is_linear) booster.set("cats", categories_document(parts->categories, features, origin));

  const std::string outputs = std::to_string(margins.size());
  const bool is_multiclass = objective.link == "softmax";
  Record learner{
      {"attributes", Record()},
      {"feature_names", parts->inputs},
      {"feature_types", origin.has("feature_types") ? origin.tensor("feature_types", DType::text, {features})
                                                    : Tensor(std::vector<std::string>())},
      {"gradient_booster",
       Record{{"model", std::move(booster)}, {"name", is_linear ? "gblinear" : "gbtree"}}},
      {"learner_model_param", Record{{"base_score", base_score_text(objective, margins)},
                                     {"boost_from_average", "0"},
                                     {"num_class", is_multiclass ? outputs : "0"},
                                     {"num_feature", std::to_string(features)},
                                     {"num_target", is_multiclass ? "1" : outputs}}},
      {"objective", objective_document(objective, origin, margins.size())}};
  warn_of_losses(fields);
  return {{"learner", std::move(learner)}, {"version", List(written_release.begin(), written_release.end())}};
}

}  // namespace modelkeep::xgboost
