#include "modelkeep/model.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/kinds.h"
#include "models/rows.h"
#include "models/score.h"

namespace modelkeep {
namespace {

std::vector<std::string> names_in(Fields& fields, std::string_view name, std::size_t count) {
  const Tensor* names = fields.optional_tensor(name, DType::text, {count});
  if (names == nullptr) return {};
  return {names->values<std::string>().begin(), names->values<std::string>().end()};
}

/// Columns are matched by name, so two of one name would silently read the same data.
void refuse_repeats(const Fields& fields, std::vector<std::string> names) {
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  if (repeat != names.end()) fields.fail("inputs", "two columns are named " + in_quotes(*repeat));
}

Inputs describe_inputs(const Signature& signature, const std::vector<std::string>& names) {
  Inputs inputs{.width = names.empty() ? signature.input_width : names.size()};
  inputs.columns.resize(std::max(names.size(), signature.column_types.size()));
  for (std::size_t i = 0; i < names.size(); ++i) inputs.columns[i].name = names[i];
  for (std::size_t i = 0; i < signature.column_types.size(); ++i)
    inputs.columns[i].type = signature.column_types[i];
  return inputs;
}

std::vector<std::string> numbered(std::string_view stem, std::size_t count) {
  if (count == 1) return {std::string(stem)};
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i));
  return names;
}

/// A heading for each class; a single column is about the last class.
std::vector<std::string> by_class(std::string_view stem, const std::optional<Tensor>& classes,
                                  std::size_t count) {
  if (!classes || (classes->size() != count && (count != 1 || classes->size() != 2)))
    return numbered(stem, count);
  std::vector<std::string> names;
  for (std::size_t i = classes->size() - count; i < classes->size(); ++i) {
    names.push_back(fmt::format("{}_{}", stem, element_text(*classes, i)));
  }
  return names;
}

}  // namespace

struct Model::State {
  State(const Kind& of_kind, Record record) : kind(of_kind.name), fields(std::move(record)) {
    if (of_kind.open == nullptr) {
      predictor = not_runnable("this is saved state, not a model that can be run");
      signature = predictor->signature();
      return;
    }
    Fields checked(fields);
    predictor = of_kind.open(checked);
    signature = predictor->signature();
    input_names = names_in(checked, "inputs", signature.input_width.value_or(any_extent));
    refuse_repeats(checked, input_names);
    target_names = names_in(checked, "targets", any_extent);
    inputs = describe_inputs(signature, input_names);
    for (const std::string_view name : {"training", "origin", "probes"}) {
      const Value* value = checked.find(name);
      if (value != nullptr && value->type() != ValueType::record) checked.refuse(name, "a record");
    }
    checked.finish();
  }

  [[nodiscard]] std::vector<std::string> method_names() const {
    std::vector<std::string> names;
    for (const Method method : signature.methods) names.emplace_back(method_name(method));
    return names;
  }

  [[nodiscard]] Method find_method(std::string_view name) const {
    if (!signature.cannot_run.empty()) throw InvalidInput(signature.cannot_run);
    for (const Method method : signature.methods) {
      if (method_name(method) == name) return method;
    }
    throw InvalidInput(fmt::format("this {} model has no method {}; it has {}", kind, in_quotes(name),
                                   listing(method_names(), "and")));
  }

  [[nodiscard]] Tensor run(Method method, const Rows& rows) const {
    if (method == Method::inverse_transform) {
      return predictor->run(method, as_matrix(rows, {.width = signature.transformed_width}));
    }
    const bool reads_text = std::ranges::count(signature.column_types, ColumnType::text) > 0;
    if (reads_text || (!signature.column_types.empty() && rows.table() != nullptr)) {
      return predictor->run_table(method, as_table(rows, inputs));
    }
    return predictor->run(method, as_matrix(rows, inputs, signature.checks_own_shape));
  }

  std::string kind;
  Record fields;
  std::unique_ptr<Predictor> predictor;
  Signature signature;
  std::vector<std::string> input_names;
  std::vector<std::string> target_names;
  Inputs inputs;
};

const Predictor& ModelAccess::predictor(const Model& model) { return *model.state_->predictor; }
const Signature& ModelAccess::signature(const Model& model) { return model.state_->signature; }

Model::Model(std::string_view kind, Record fields)
    : state_(std::make_shared<const State>(find_kind(kind), std::move(fields))) {}

const std::string& Model::kind() const noexcept { return state_->kind; }
const Record& Model::fields() const noexcept { return state_->fields; }
const Inputs& Model::inputs() const noexcept { return state_->inputs; }
const std::optional<Tensor>& Model::classes() const noexcept { return state_->signature.classes; }

std::vector<std::string> Model::methods() const {
  return state_->signature.cannot_run.empty() ? state_->method_names() : std::vector<std::string>();
}

Tensor Model::predict(const Rows& rows, const WorkOptions& work) const { return run("predict", rows, work); }
Tensor Model::predict_proba(const Rows& rows, const WorkOptions& work) const {
  return run("predict_proba", rows, work);
}
Tensor Model::decision_function(const Rows& rows, const WorkOptions& work) const {
  return run("decision_function", rows, work);
}
Tensor Model::score_samples(const Rows& rows, const WorkOptions& work) const {
  return run("score_samples", rows, work);
}
Tensor Model::transform(const Rows& rows, const WorkOptions& work) const {
  return run("transform", rows, work);
}
Tensor Model::inverse_transform(const Rows& rows, const WorkOptions& work) const {
  return run("inverse_transform", rows, work);
}

Tensor Model::run(std::string_view method, const Rows& rows, const WorkOptions& work) const {
  const WorkScope scope(work);
  const Method found = state_->find_method(method);
  if (found == Method::score)
    throw InvalidInput("score gives one number for all rows, not an answer for each");
  return state_->run(found, rows);
}

double Model::score(const Rows& rows, const TensorView& targets, const WorkOptions& work) const {
  const WorkScope scope(work);
  (void)state_->find_method("score");
  if (const auto own = state_->predictor->own_score(rows, state_->inputs)) return *own;
  const Tensor predicted = state_->run(Method::predict, rows);
  return classes() ? accuracy(predicted, targets) : r_squared(predicted, targets);
}

std::vector<std::string> Model::output_names(std::string_view method, std::size_t width) const {
  const auto named_or_numbered = [width](const std::vector<std::string>& names, std::string_view stem) {
    return names.size() == width ? names : numbered(stem, width);
  };
  switch (state_->find_method(method)) {
    case Method::predict: return named_or_numbered(state_->target_names, "prediction");
    case Method::predict_proba: return by_class("proba", classes(), width);
    case Method::decision_function: return by_class("decision", classes(), width);
    case Method::transform:
      return named_or_numbered(state_->predictor->transformed_names(state_->input_names), "transform");
    case Method::inverse_transform: return named_or_numbered(state_->input_names, "inverse");
    case Method::score_samples:
    case Method::score: break;
  }
  return numbered("score", width);
}

}  // namespace modelkeep
