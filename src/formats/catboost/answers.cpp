// The loss decides what a model's scores mean. A model answers as CatBoostClassifier or CatBoostRegressor
// does after loading the same file.

#include "formats/catboost/answers.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/parse_number.h"
#include "core/text.h"
#include "formats/boosting/boosted_model.h"
#include "modelkeep/error.h"

namespace modelkeep::catboost {
namespace {

using boosting::numbered_classes;

enum class Task : std::uint8_t {
  regression,
  classification,
  one_against_all,
  multilabel,
  /// The loss does not tell, so the model is a classifier if it has classes.
  either,
};

struct Loss {
  std::string_view name;
  Task task = Task::regression;
  std::string_view link = {};
};

constexpr auto losses = std::to_array<Loss>({
    {"Logloss", Task::classification},
    {"CrossEntropy", Task::classification},
    {"Focal", Task::classification},
    {"MultiClass", Task::classification},
    {"MultiClassOneVsAll", Task::one_against_all},
    {"MultiLogloss", Task::multilabel},
    {"MultiCrossEntropy", Task::multilabel},
    {"Poisson", Task::regression, "exp"},
    {"Tweedie", Task::regression, "exp"},
    {"RMSEWithUncertainty", Task::regression, "exp_twice_after_first"},
    {"", Task::either},
    {"Custom", Task::either},
    {"PythonUserDefinedPerObject", Task::either},
});

/// The losses whose answer is the score itself.
constexpr auto plain_losses = std::to_array<std::string_view>({"Combination",
                                                               "Cox",
                                                               "Expectile",
                                                               "GroupQuantile",
                                                               "Huber",
                                                               "LambdaMart",
                                                               "LogCosh",
                                                               "LogLinQuantile",
                                                               "Lq",
                                                               "MAE",
                                                               "MAPE",
                                                               "MultiQuantile",
                                                               "MultiRMSE",
                                                               "MultiRMSEWithMissingValues",
                                                               "PairLogit",
                                                               "PairLogitPairwise",
                                                               "PythonUserDefinedMultiTarget",
                                                               "Quantile",
                                                               "QueryCrossEntropy",
                                                               "QueryRMSE",
                                                               "QuerySoftMax",
                                                               "RMSE",
                                                               "RMSPE",
                                                               "StochasticFilter",
                                                               "StochasticRank",
                                                               "SurvivalAft",
                                                               "UserPerObjMetric",
                                                               "UserQuerywiseMetric",
                                                               "YetiRank",
                                                               "YetiRankPairwise"});

/// A file states `classes_count` without storing that many of anything.
constexpr std::int64_t max_classes = 1 << 16;
constexpr std::int64_t largest_exact_integer = (std::int64_t{1} << 53) - 1;

Loss loss_named(std::string_view name) {
  if (const auto* found = std::ranges::find(losses, name, &Loss::name); found != losses.end()) return *found;
  if (std::ranges::count(plain_losses, name) > 0) return {name};
  throw UnsupportedFormat(
      fmt::format("the loss {} is unknown, so nothing tells what the scores mean", in_quotes(name)),
      {.field = "loss_function"});
}

/// Older releases have the second name, and only for more than two classes.
std::optional<JsonNode> class_parameters(ModelInfo& info) {
  const std::optional<JsonNode> current = info.json("class_params");
  return current ? current : info.json("multiclass_params");
}

std::vector<JsonNode> list_in(const std::optional<JsonNode>& parent, std::string_view name) {
  const std::optional<JsonNode> list = parent ? parent->find(name) : std::nullopt;
  return list && !list->is(JsonType::null) ? list->items() : std::vector<JsonNode>();
}

template <class T, class Read>
Tensor read_labels(std::span<const JsonNode> names, const Read& read) {
  std::vector<T> labels;
  for (const JsonNode& name : names) labels.push_back(static_cast<T>(read(name)));
  return Tensor(std::move(labels));
}

Tensor labels_of(std::span<const JsonNode> names, const std::optional<JsonNode>& parameters) {
  const std::optional<JsonNode> stated = parameters ? parameters->find("class_label_type") : std::nullopt;
  const std::string_view type = stated ? stated->text() : "";
  const auto number = [](const JsonNode& name) { return name.number(); };
  if (names.front().is(JsonType::text)) {
    // Releases that state no type keep every label as text, and answer with floats if all are numbers.
    const auto spelled = [](const JsonNode& name) { return whole_text_as<double>(name.text()); };
    if (!stated &&
        std::ranges::all_of(names, [&](const JsonNode& name) { return spelled(name).has_value(); }))
      return read_labels<double>(names, [&](const JsonNode& name) { return spelled(name).value_or(0); });
    return read_labels<std::string>(names, [](const JsonNode& name) { return name.text(); });
  }
  if (type == "Boolean") return read_labels<bool>(names, number);
  if (type == "Float") return read_labels<double>(names, number);
  return read_labels<std::int64_t>(names, [](const JsonNode& name) {
    return name.integer(-largest_exact_integer, largest_exact_integer);
  });
}

Tensor two_labels(ModelInfo& info) {
  const std::optional<JsonNode> parameters = class_parameters(info);
  std::vector<JsonNode> names = list_in(parameters, "class_names");
  if (const std::optional<JsonNode> training = info.json("params"); training && !parameters)
    names = list_in(training->find("data_processing_options"), "class_names");
  if (names.size() == 1) boosting::refuse_one_class("class_names");
  return names.empty() ? numbered_classes(2) : labels_of(names, parameters);
}

/// A model may be told of classes that its training rows lacked. It has no scores for those, and
/// `class_to_label` says to which class each score belongs.
void add_many_labels(const std::optional<JsonNode>& parameters, std::size_t dimension, Record& fields) {
  const std::vector<JsonNode> names = list_in(parameters, "class_names");
  const std::vector<JsonNode> scored = list_in(parameters, "class_to_label");
  const std::optional<JsonNode> stated = parameters ? parameters->find("classes_count") : std::nullopt;
  const std::size_t count = !names.empty() ? names.size()
                            : stated       ? static_cast<std::size_t>(stated->integer(0, max_classes))
                                           : 0;
  if (count == 0) {
    fields.set("classes", scored.empty() ? numbered_classes(dimension) : labels_of(scored, parameters));
    return;
  }
  fields.set("classes", names.empty() ? numbered_classes(count) : labels_of(names, parameters));
  std::vector<std::int32_t> positions;
  for (const JsonNode& position : scored)
    positions.push_back(static_cast<std::int32_t>(position.integer(0, static_cast<std::int64_t>(count) - 1)));
  if (!positions.empty() && (count != dimension || !std::ranges::is_sorted(positions)))
    fields.set("score_classes", positions);
}

/// `set_probability_threshold` stores a probability, and CatBoost compares scores with its logit.
void add_threshold(const ModelInfo& info, Record& fields) {
  constexpr std::string_view key = "binclass_probability_threshold";
  const std::string_view text = info.text(key);
  if (text.empty()) return;
  const double probability = whole_text_as<double>(text).value_or(-1);
  if (std::isnan(probability) || probability < 0 || probability > 1)
    throw CorruptFile(expected_found("a probability", in_quotes(text)), {.field = std::string(key)});
  fields.set("score_threshold", -std::log((1 / std::abs(probability)) - 1));
}

}  // namespace

std::string_view add_answer_fields(ModelInfo& info, std::size_t dimension, Record& fields) {
  const Loss loss = loss_named(info.loss());
  if (loss.task == Task::regression || (loss.task == Task::either && !class_parameters(info))) {
    // CatBoost applies no link to a sum of models, which has no training parameters.
    if (!loss.link.empty() && !info.trained_loss().empty()) fields.set("link", loss.link);
    fields.set("raw_scores", true);
    return "tree_regressor";
  }
  if (loss.task == Task::multilabel) {
    fields.set("classes", numbered_classes(2)).set("multilabel", true).set("probability", "sigmoids");
    add_threshold(info, fields);
  } else if (dimension == 1) {
    fields.set("classes", two_labels(info)).set("probability", "logistic");
    add_threshold(info, fields);
  } else {
    add_many_labels(class_parameters(info), dimension, fields);
    fields.set("probability", loss.task == Task::one_against_all ? "sigmoids" : "softmax");
  }
  return "tree_classifier";
}

}  // namespace modelkeep::catboost
