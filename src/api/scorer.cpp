// Scorer runs a model over a stream of rows in bounded memory. It takes a block from the reader and answers
// it in slices, so that a model with wide answers still gives tables of a few megabytes. Each method has a
// Runner of its own. A stateful model is taken to be a reservoir, and each method has an Esn instead, which
// carries the state from one slice to the next.

#include "modelkeep/scorer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "core/table_rows.h"
#include "core/work_scope.h"
#include "modelkeep/esn.h"
#include "models/rows.h"
#include "models/runner.h"

namespace modelkeep {
namespace {

/// How many values one table of answers holds, which makes it a few megabytes.
constexpr std::size_t values_per_answer = std::size_t{256} << 10U;
/// Each column costs hundreds of bytes, and a tiny model could otherwise ask for millions of them.
constexpr std::size_t max_answer_columns = values_per_answer;

std::vector<std::string> methods_to_run(const Model& model, const ScorerOptions& options) {
  if (!options.methods.empty()) return options.methods;
  const std::vector<std::string> available = model.methods();
  if (options.steps || available.empty() || std::ranges::count(available, "predict") > 0) return {"predict"};
  return {available.front()};
}

/// The size of one row of a method's answers, counted in numbers. A long label counts as several.
std::size_t answer_size(const Signature& signature, Method method) {
  // Used where the size is not known beforehand, as for text that passes through from the input.
  constexpr std::size_t cautious_size = 4096;
  const Output output = signature.output_of(method);
  if (output.dtype != DType::text) return output.width.value_or(cautious_size);
  if (!signature.classes) return std::max(output.width.value_or(0), cautious_size);
  std::size_t longest = 0;
  for (const std::string& label : signature.classes->values<std::string>())
    longest = std::max(longest, label.size());
  return output.width.value_or(1) * (1 + (longest / sizeof(std::string)));
}

/// One gap in a series would turn every later answer into NaN.
void refuse_gaps(const TensorView& series) {
  const auto values = series.values<double>();
  const auto gap = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
  if (gap == values.end()) return;
  const auto index = static_cast<std::size_t>(gap - values.begin());
  throw InvalidCell(std::isnan(*gap) ? "expected a number, found a missing value"
                                     : fmt::format("expected a finite number, found {}", *gap),
                    index / series.shape()[1], index % series.shape()[1]);
}

}  // namespace

class Scorer::State {
 public:
  State(Model model, ScorerOptions options)
      : model_(std::move(model)),
        options_(std::move(options)),
        methods_(methods_to_run(model_, options_)),
        steps_left_(options_.steps.value_or(0)) {
    const Signature& signature = ModelAccess::signature(model_);
    if ((options_.steps || options_.keep_state) && !signature.stateful) {
      throw InvalidInput("--steps and --keep-state are for reservoir models, and this is a " + model_.kind() +
                         " (in C++, the options `steps` and `keep_state`)");
    }
    std::size_t row_size = 1;
    for (const std::string& name : methods_) {
      const Method method = ModelAccess::row_method(model_, name);
      row_size += answer_size(signature, method);
      if (!signature.stateful) {
        runners_.emplace_back(model_, method);
        continue;
      }
      Esn& reservoir = reservoirs_.emplace_back(model_);
      if (!options_.keep_state) reservoir.reset();
    }
    rows_per_answer_ = std::max<std::size_t>(values_per_answer / row_size, 1);
    // Only the reader knows how far along the whole table is, so the progress within a block is not passed
    // on.
    options_.work.on_progress = [](std::uint64_t /*done*/, std::uint64_t /*total*/) {};
  }

  Table next(TableReader* reader) {
    if (!options_.steps) return answer_rows(reader);
    while (answer_rows(reader).rows() > 0) {
    }
    return generate();
  }

 private:
  /// Returns false at the end of the table.
  bool read_block(TableReader& reader) {
    std::vector<Column> columns = reader.next().columns();
    const auto first_copied =
        columns.end() - static_cast<std::ptrdiff_t>(std::min(reader.copied_columns(), columns.size()));
    copied_ = Table({first_copied, columns.end()});
    columns.erase(first_copied, columns.end());
    inputs_ = Table(std::move(columns));
    answered_ = 0;
    return inputs_.rows() > 0;
  }

  Table answer_rows(TableReader* reader) {
    if (reader == nullptr || ended_) return {};
    ended_ = answered_ == inputs_.rows() && !read_block(*reader);
    const WorkScope scope(options_.work);
    if (ended_) {
      // Every method meets the same categories, so one of them speaks for all.
      if (!runners_.empty()) runners_.front().warn_of_unseen();
      return {};
    }
    const std::size_t count = std::min(rows_per_answer_, inputs_.rows() - answered_);
    const Table rows = slice_rows(inputs_, answered_, count);
    std::vector<Column> columns = slice_rows(copied_, answered_, count).columns();
    // Until these rows are answered the block counts as done, so that an error drops the rest of it.
    const std::size_t first = std::exchange(answered_, inputs_.rows());
    try {
      for (std::size_t i = 0; i < methods_.size(); ++i)
        append_columns(methods_[i], run(i, {rows, reader->container()}), count, columns);
    } catch (const InvalidCell& error) {
      throw reader->locate(InvalidCell(error.problem(), first + error.row(), reader_column(error.column())));
    }
    answered_ = first + count;
    if (options_.warn_at_once && !runners_.empty()) runners_.front().warn_of_new_unseen();
    return Table(std::move(columns));
  }

  Tensor run(std::size_t method, const Rows& rows) {
    if (reservoirs_.empty()) return runners_[method].run(rows);
    const Tensor series = as_matrix(rows, model_.inputs());
    refuse_gaps(series);
    Esn& reservoir = reservoirs_[method];
    return methods_[method] == "predict" ? reservoir.predict_online(series)
                                         : reservoir.transform_online(series);
  }

  /// Which of the reader's columns one of the model's inputs was taken from.
  [[nodiscard]] std::size_t reader_column(std::size_t input) const {
    if (methods_.front() == "inverse_transform") return input;
    return match_columns(model_.inputs(), headings_of(inputs_)).at(input).value_or(input);
  }

  Table generate() {
    if (steps_left_ == 0) return {};
    const WorkScope scope(options_.work);
    const std::size_t steps = std::min(steps_left_, rows_per_answer_);
    steps_left_ -= steps;
    std::vector<Column> columns;
    append_columns("predict", reservoirs_.front().predict_generative(TensorView(), steps), steps, columns);
    return Table(std::move(columns));
  }

  void append_columns(const std::string& method, const Tensor& output, std::size_t rows,
                      std::vector<Column>& columns) const {
    const std::size_t width = output.size() / rows;
    if (width == 0 || width * rows != output.size())
      throw InvalidInput(method + " gives no row of values for each row of input");
    if (columns.size() + width > max_answer_columns) {
      throw InvalidInput(
          fmt::format("{} gives {} values for each row, past the limit of {} columns of CSV; a Model's own "
                      "methods have no "
                      "such limit",
                      method, width, max_answer_columns));
    }
    std::size_t position = 0;
    for (std::string& name : model_.output_names(method, width)) {
      // A user who copies the known target through, to compare it, must not get two columns of one name.
      if (std::ranges::count(copied_.columns(), name, &Column::name) > 0) name.insert(0, "predicted_");
      columns.push_back({std::move(name), strided_copy(output, position++, rows, width)});
    }
  }

  Model model_;
  ScorerOptions options_;
  std::vector<std::string> methods_;
  /// One of these two has an entry for each method.
  std::deque<Runner> runners_;
  std::vector<Esn> reservoirs_;
  std::size_t rows_per_answer_ = 1;
  std::size_t steps_left_;
  /// The reader's latest block, of which `answered_` rows are done.
  Table inputs_;
  Table copied_;
  std::size_t answered_ = 0;
  bool ended_ = false;
};

Scorer::Scorer(Model model, ScorerOptions options)
    : state_(std::make_unique<State>(std::move(model), std::move(options))) {}
Scorer::~Scorer() = default;

Table Scorer::next(TableReader* rows) { return state_->next(rows); }

}  // namespace modelkeep
