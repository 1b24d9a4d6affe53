#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <memory>
#include <set>
#include <utility>

#include "answers.h"
#include "command.h"
#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {
namespace {

struct PredictArguments {
  std::string model;
  std::optional<std::string> data;
  std::string output;
  std::vector<std::string> methods;
  std::vector<std::string> columns;
  std::vector<std::string> ids;
  std::optional<std::size_t> steps;
  bool keep_state = false;
  TableOptions table;
  ReadingOptions reading;
};

void check_usage(const PredictArguments& arguments) {
  if (!arguments.data && !(arguments.steps && arguments.keep_state)) throw UsageError("DATA is required");
  if (arguments.steps && (!arguments.ids.empty() || !arguments.methods.empty())) {
    throw UsageError("--steps generates new rows, so it takes neither --id nor --method");
  }
  refuse_to_overwrite(arguments.model, "the model", arguments.output);
  if (arguments.data) refuse_to_overwrite(*arguments.data, "the data", arguments.output);
  const std::string extension = lower_case(std::filesystem::path(arguments.output).extension().string());
  for (const char* of_model : {".safetensors", ".rclib", ".grx", ".bin"}) {
    if (extension == of_model)
      throw UsageError("the output is CSV, so it may not take a model's extension; use .csv");
  }
  const bool inverse = std::ranges::count(arguments.methods, "inverse_transform") > 0;
  if (inverse && arguments.methods.size() > 1)
    throw UsageError("inverse_transform reads other columns, so it runs alone");
}

std::vector<std::string> methods_to_run(const PredictArguments& arguments, const Model& model) {
  if (!arguments.methods.empty()) return arguments.methods;
  const std::vector<std::string> available = model.methods();
  if (arguments.steps || available.empty() || std::ranges::count(available, "predict") > 0)
    return {"predict"};
  return {available.front()};
}

/// A name of the model's own that stands in for another of its inputs is most likely out of order.
void warn_of_swaps(const Inputs& inputs, const std::vector<std::string>& chosen, const WorkOptions& work) {
  std::set<std::string> own;
  for (const ColumnSpec& input : inputs.columns) own.insert(lower_case(input.name));
  for (std::size_t i = 0; i < inputs.columns.size(); ++i) {
    const std::string name = lower_case(chosen[i]);
    if (!own.contains(name) || name == lower_case(inputs.columns[i].name)) continue;
    work.on_warning(fmt::format(R"(--columns goes by the model's order, so "{}" stands in for "{}")",
                                chosen[i], inputs.columns[i].name));
    return;
  }
}

/// The table's columns for the model's inputs. `chosen` stands in for them in order, unless it lists their
/// own names.
CsvOptions columns_for(const Inputs& inputs, const std::vector<std::string>& chosen,
                       const WorkOptions& work) {
  const auto is_chosen = [&](const ColumnSpec& input) {
    return input.type == ColumnType::unused || std::ranges::count(chosen, input.name) > 0;
  };
  if (chosen.empty() || (!inputs.columns.empty() && std::ranges::all_of(inputs.columns, is_chosen))) {
    return {.columns = inputs.columns, .number_columns = inputs.width.value_or(0)};
  }
  if (inputs.width && *inputs.width != chosen.size()) {
    throw InvalidInput(fmt::format("the model takes {} column{}, but --columns names {}", *inputs.width,
                                   *inputs.width == 1 ? "" : "s", chosen.size()));
  }
  warn_of_swaps(inputs, chosen, work);
  CsvOptions options{.columns = inputs.columns};
  options.columns.resize(chosen.size());
  for (std::size_t i = 0; i < chosen.size(); ++i) options.columns[i].name = chosen[i];
  return options;
}

/// Headings such as x0, x1, x2 show their order.
bool are_numbered(const std::vector<std::string>& headings) {
  std::optional<std::size_t> last;
  for (const std::string_view heading : headings) {
    const std::string_view digits = heading.substr(heading.find_last_not_of("0123456789") + 1);
    std::size_t number = 0;
    const bool has_number =
        std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    if (!has_number || (last && number != *last + 1)) return false;
    last = number;
  }
  return true;
}

/// A model without names cannot notice a table whose columns have been moved.
void warn_of_order(const CsvReader& reader, std::size_t columns, const WorkOptions& work) {
  constexpr std::size_t max_shown = 12;
  std::vector<std::string> headings;
  for (std::size_t column = 0; column < columns; ++column) {
    const auto position = reader.position(column);
    if (position && !reader.headings()[*position].empty()) headings.push_back(reader.headings()[*position]);
  }
  if (headings.size() < 2 || are_numbered(headings)) return;
  if (headings.size() > max_shown) {
    headings.resize(max_shown);
    headings.back() = "...";
  }
  work.on_warning(
      fmt::format("the model has no column names, so it takes {} in this order; --columns sets the order",
                  fmt::join(headings, ", ")));
}

/// Gives the output of `predict` a block at a time; a table with no rows is the end.
class Prediction {
 public:
  Prediction(const PredictArguments& arguments, const Model& model, const WorkOptions& work)
      : answers_(model, methods_to_run(arguments, model), arguments.keep_state,
                 {.threads = work.threads, .on_warning = work.on_warning}),
        inputs_(arguments.methods == std::vector<std::string>{"inverse_transform"} ? Inputs{}
                                                                                   : model.inputs()),
        ids_(arguments.ids.size()),
        steps_left_(arguments.steps) {
    if (!arguments.data) return;
    CsvOptions options = columns_for(inputs_, arguments.columns, work);
    options.verbatim = arguments.ids;
    options.work = work;
    reader_ = arguments.table.open(*arguments.data, std::move(options));
    read_block();
    const bool has_names = !inputs_.columns.empty() && !inputs_.columns.front().name.empty();
    if (!has_names && arguments.columns.empty()) warn_of_order(*reader_, block_.columns().size(), work);
  }

  Table next() {
    if (!steps_left_) return answer_rows();
    while (answer_rows().rows() > 0) {
    }
    if (*steps_left_ == 0) return {};
    Table generated = answers_.generate(*steps_left_);
    *steps_left_ -= generated.rows();
    return generated;
  }

 private:
  void read_block() {
    std::vector<Column> columns = reader_->next().columns();
    const auto first_id = columns.end() - static_cast<std::ptrdiff_t>(ids_);
    block_ids_ = Table({first_id, columns.end()});
    columns.erase(first_id, columns.end());
    for (std::size_t i = 0; i < inputs_.columns.size(); ++i) columns[i].name = inputs_.columns[i].name;
    block_ = Table(std::move(columns));
    answered_ = 0;
  }

  Table answer_rows() {
    if (reader_ && answered_ == block_.rows()) read_block();
    if (block_.rows() == 0) return {};
    try {
      const std::size_t count = std::min(answers_.rows_at_once(block_), block_.rows() - answered_);
      std::vector<Column> columns = slice(block_ids_, answered_, count).columns();
      for (Column& column : answers_.run(slice(block_, answered_, count))) {
        // Copying the known target through, to compare, must not give two columns of one name.
        if (std::ranges::count(block_ids_.columns(), column.name, &Column::name) > 0)
          column.name.insert(0, "predicted_");
        columns.push_back(std::move(column));
      }
      answered_ += count;
      return Table(std::move(columns));
    } catch (const InvalidCell& error) {
      throw reader_->locate(InvalidCell(error.problem(), answered_ + error.row(), error.column()));
    }
  }

  Answers answers_;
  Inputs inputs_;
  std::size_t ids_;
  std::optional<std::size_t> steps_left_;
  std::unique_ptr<CsvReader> reader_;
  Table block_;
  Table block_ids_;
  std::size_t answered_ = 0;
};

Exit predict(const PredictArguments& arguments) {
  check_usage(arguments);
  const LoadOptions options = arguments.reading.load_options("predicting");
  refuse_to_overwrite(options.architecture, "the architecture", arguments.output);
  const Model model = load(arguments.model, options);
  if ((arguments.steps || arguments.keep_state) && model.kind() != "esn") {
    throw InvalidInput("--steps and --keep-state are for reservoir models, and this is a " + model.kind(),
                       {.file = arguments.model});
  }
  Prediction prediction(arguments, model, options.work);
  if (arguments.output.empty() || arguments.output == "-") {
    bool first = true;
    for (Table block = prediction.next(); block.rows() > 0; block = prediction.next())
      print(to_csv(block, std::exchange(first, false)));
  } else {
    write_csv(arguments.output, [&] { return prediction.next(); });
  }
  return Exit::fine;
}

}  // namespace

void add_predict(Command& program) {
  const auto arguments = std::make_shared<PredictArguments>();
  Command command = program.subcommand(
      "predict", "Run a model on a table and print CSV",
      "modelkeep predict model.rclib series.csv --columns level\n"
      "modelkeep predict model.rclib series.csv --columns level --steps 12\n"
      "modelkeep predict model.safetensors new.csv --method predict,predict_proba --id name\n"
      "cat rows.csv | modelkeep predict kmeans.bin - -o labels.csv");
  command.positional("MODEL", arguments->model, "The model to run");
  command.positional("DATA", arguments->data, "A CSV file, or - for standard input");
  command.option("-o,--output", "OUT.csv", arguments->output, "Write this file instead of standard output");
  command.option(
      "--method", "M,M", arguments->methods,
      "predict (default), predict_proba, decision_function, score_samples, transform or inverse_transform");
  command.option("--columns", "A,B", arguments->columns,
                 "The input columns, by heading or by position from 1");
  command.option("--id", "A,B", arguments->ids, "Columns to copy to the output");
  command.option("--steps", "N", arguments->steps, "After running DATA, print N generated rows (reservoirs)");
  command.flag("--keep-state", arguments->keep_state,
               "Start from the stored state, not a reset (reservoirs)");
  arguments->table.declare(command);
  arguments->reading.declare(command);
  command.action([arguments] { return predict(*arguments); });
}

}  // namespace modelkeep::cli
