// The public class Model. Its constructor has the kind validate the fields and make a Predictor, checks the
// fields that every kind may have, and refuses any that are left. Its methods check that the Signature has
// what was asked for, and hand the rows to a Runner. All copies of a Model share one State.

#include "modelkeep/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/column_match.h"
#include "core/lazy.h"
#include "core/notes.h"
#include "core/table_rows.h"
#include "core/text.h"
#include "core/ties.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/kinds.h"
#include "models/rows.h"
#include "models/runner.h"
#include "models/score.h"

namespace modelkeep {
namespace {

/// The most inputs of a model with the field `times`, for which each input is described.
constexpr std::size_t max_timed_width = std::size_t{1} << 20U;

std::vector<std::string> names_in(Fields& fields, std::string_view name, std::size_t count) {
  const Tensor* names = fields.optional_tensor(name, DType::text, {count});
  if (names == nullptr) return {};
  return {names->values<std::string>().begin(), names->values<std::string>().end()};
}

/// Columns are matched by name, so two inputs of one name would silently read the same data.
void refuse_repeats(const Fields& fields, std::vector<std::string> names) {
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  if (repeat != names.end()) fields.fail("inputs", "two columns are named " + in_quotes(*repeat));
}

/// Adds the entries of the field `times` to what the signature knows of its inputs.
void read_times(Fields& fields, Signature& signature) {
  const std::size_t width = signature.input_width.value_or(0);
  if (width == 0 || width > max_timed_width)
    fields.fail("times", "this model cannot take dates or durations");
  signature.column_types.resize(width, ColumnType::number);
  for (Fields* entry : fields.records("times")) {
    const std::size_t column = entry->count("column", 0, width - 1);
    const std::optional<TimeUnit> unit = time_unit_named(entry->text("unit"));
    if (!unit)
      entry->refuse("unit", "a unit from datetime64[D] to datetime64[ns], or the same of timedelta64");
    TimeInput time{*unit};
    if (entry->has("missing")) time.missing = entry->number("missing");
    const bool is_new =
        signature.known_texts.emplace(column, std::make_shared<const KnownText>(KnownText{.time = time}))
            .second;
    if (!is_new || signature.column_types[column] != ColumnType::number)
      entry->refuse("column", "a column of numbers that no other entry has");
  }
}

Inputs describe_inputs(const Signature& signature, const std::vector<std::string>& names) {
  static const auto no_text = std::make_shared<const KnownText>();
  Inputs inputs{.width = names.empty() ? signature.input_width : names.size()};
  inputs.columns.resize(std::max(names.size(), signature.column_types.size()),
                        {.name = {}, .known = no_text});
  for (std::size_t i = 0; i < names.size(); ++i) inputs.columns[i].name = names[i];
  for (std::size_t i = 0; i < signature.column_types.size(); ++i)
    inputs.columns[i].type = signature.column_types[i];
  for (const auto& [input, known] : signature.known_texts) inputs.columns[input].known = known;
  for (ColumnSpec& column : inputs.columns) {
    if (column.name.empty() || column.name.find_first_not_of("0123456789") != std::string::npos) continue;
    KnownText known = *column.known;
    known.numeric_name = column.name;
    column.known = std::make_shared<const KnownText>(std::move(known));
  }
  return inputs;
}

/// A reader's next block, without the columns that are only there to be copied.
Table next_inputs(TableReader& reader) {
  std::vector<Column> columns = reader.next().columns();
  columns.resize(columns.size() - std::min(reader.copied_columns(), columns.size()));
  return Table(std::move(columns));
}

/// All of a reader's rows as one matrix, for a model that must see them together.
Tensor whole_series(TableReader& reader, const Inputs& inputs) {
  std::vector<Tensor> blocks;
  for (Table block = next_inputs(reader); block.rows() > 0 || blocks.empty(); block = next_inputs(reader))
    blocks.push_back(as_matrix(block, inputs));
  return stack_rows(blocks);
}

Tensor run_once(const Model& model, Method method, const Rows& rows) {
  Runner runner(model, method);
  Tensor answer = runner.run(rows);
  runner.warn_of_unseen();
  return answer;
}

std::vector<std::string> numbered(std::string_view stem, std::size_t count) {
  if (count == 1) return {std::string(stem)};
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i));
  return names;
}

/// A heading for each class. With two classes there may be a single column, which is about the second.
std::vector<std::string> by_class(std::string_view stem, const Signature& signature, std::size_t count) {
  const std::optional<Tensor>& classes = signature.classes;
  const bool column_per_output = count > 1 && signature.prediction.width == count;
  if (!classes || column_per_output || (classes->size() != count && (count != 1 || classes->size() != 2)))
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
      check_ties(fields);
      predictor = not_runnable("this is saved state, not a model that can be run");
      signature = predictor->signature();
      return;
    }
    Fields checked(fields);
    predictor = of_kind.open(checked);
    signature = predictor->signature();
    input_names = names_in(checked, "inputs", signature.input_width.value_or(any_extent));
    refuse_repeats(checked, input_names);
    if (checked.has("times")) read_times(checked, signature);
    target_names = names_in(checked, "targets", any_extent);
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

  std::string kind;
  Record fields;
  std::unique_ptr<Predictor> predictor;
  Signature signature;
  std::vector<std::string> input_names;
  std::vector<std::string> target_names;
  /// Made on first use, since a tiny file can describe a million columns.
  Lazy<Inputs> inputs;
};

const Predictor& ModelAccess::predictor(const Model& model) { return *model.state_->predictor; }
const Signature& ModelAccess::signature(const Model& model) { return model.state_->signature; }

Method ModelAccess::row_method(const Model& model, std::string_view name) {
  const Method method = model.state_->find_method(name);
  if (method == Method::score)
    throw InvalidInput("score gives one number for all rows, not an answer for each");
  return method;
}

Model::Model(std::string_view kind, Record fields)
    : state_(std::make_shared<const State>(find_kind(kind), std::move(fields))) {}

const std::string& Model::kind() const noexcept { return state_->kind; }
const Record& Model::fields() const noexcept { return state_->fields; }
const Inputs& Model::inputs() const {
  // Waiting for another thread to make them must not end in Cancelled.
  const WorkOptions never_stop{.should_stop = [] { return false; }};
  const WorkScope scope(never_stop);
  return state_->inputs.get([this] { return describe_inputs(state_->signature, state_->input_names); });
}
const std::optional<Tensor>& Model::classes() const noexcept { return state_->signature.classes; }

const Record& Model::notes() const noexcept {
  static const Record none;
  return notes_ ? *notes_ : none;
}

Model Model::with_notes(const Record& changes) const {
  Model noted = *this;
  if (!changes.empty()) noted.notes_ = std::make_shared<const Record>(changed_notes(notes(), changes));
  return noted;
}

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
  return run_once(*this, ModelAccess::row_method(*this, method), rows);
}

Tensor Model::run(std::string_view method, TableReader& reader, const WorkOptions& work) const {
  const WorkScope scope(work);
  const Method found = ModelAccess::row_method(*this, method);
  if (state_->signature.stateful) return run_once(*this, found, whole_series(reader, inputs()));
  Runner runner(*this, found);
  std::vector<Tensor> answers;
  std::size_t rows_done = 0;
  // A reader with no rows still gives one block, from which the answer gets its dtype and width.
  for (Table block = next_inputs(reader); block.rows() > 0 || answers.empty(); block = next_inputs(reader)) {
    try {
      answers.push_back(runner.run({block, reader.container()}));
    } catch (const InvalidCell& error) {
      throw InvalidCell(error.problem(), rows_done + error.row(), error.column());
    }
    rows_done += block.rows();
  }
  runner.warn_of_unseen();
  return stack_rows(answers);
}

double Model::score(const Rows& rows, const TensorView& targets, const WorkOptions& work) const {
  const WorkScope scope(work);
  (void)state_->find_method("score");
  if (state_->signature.sums_score) return run_once(*this, Method::score, rows).to_doubles().front();
  const Tensor predicted = run_once(*this, Method::predict, rows);
  return classes() ? accuracy(predicted, targets) : r_squared(predicted, targets);
}

std::vector<std::string> Model::output_names(std::string_view method, std::size_t width) const {
  const auto named_or_numbered = [width](const std::vector<std::string>& names, std::string_view stem) {
    return names.size() == width ? names : numbered(stem, width);
  };
  switch (state_->find_method(method)) {
    case Method::predict: return named_or_numbered(state_->target_names, "prediction");
    case Method::predict_proba: return by_class("proba", state_->signature, width);
    case Method::decision_function: return by_class("decision", state_->signature, width);
    case Method::transform:
      return named_or_numbered(state_->predictor->transformed_names(state_->input_names), "transform");
    case Method::inverse_transform: return named_or_numbered(state_->input_names, "inverse");
    case Method::score_samples:
    case Method::score: break;
  }
  return numbered("score", width);
}

}  // namespace modelkeep
