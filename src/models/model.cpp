// The public class Model. Its constructor has the kind validate the fields and make a Predictor, checks the
// fields that every kind may have, and refuses any that are left. Its methods check that the Signature has
// what was asked for, and hand the rows to a Runner. All copies of a Model share one State.

#include "modelkeep/model.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/lazy.h"
#include "core/notes.h"
#include "core/table_rows.h"
#include "core/text.h"
#include "core/ties.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/input_fields.h"
#include "models/kinds.h"
#include "models/output_headings.h"
#include "models/rows.h"
#include "models/runner.h"
#include "models/score.h"

namespace modelkeep {
namespace {

std::vector<std::string> names_in(Fields& fields, std::string_view name, std::size_t count) {
  const Tensor* names = fields.optional_tensor(name, DType::text, {count});
  if (names == nullptr) return {};
  return {names->values<std::string>().begin(), names->values<std::string>().end()};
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
    refuse_repeated_inputs(checked, input_names);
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
  return output_headings(*state_->predictor, state_->signature, state_->find_method(method), width,
                         {.inputs = state_->input_names, .targets = state_->target_names});
}

}  // namespace modelkeep
