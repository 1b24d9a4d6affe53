#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <filesystem>
#include <memory>
#include <utility>

#include "command.h"
#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "modelkeep/scorer.h"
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
  bool raw_text = false;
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
  for (const char* of_model : {".safetensors", ".rclib", ".grx", ".cbm", ".ubj", ".model", ".bin"}) {
    if (extension == of_model)
      throw UsageError("the output is CSV, so it may not take a model's extension; use .csv");
  }
  const bool inverse = std::ranges::count(arguments.methods, "inverse_transform") > 0;
  if (inverse && arguments.methods.size() > 1)
    throw UsageError("inverse_transform reads other columns, so it runs alone");
}

/// Whether the headings count up, like x0, x1, x2, which shows that their order is the intended one.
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
void warn_of_order(const CsvReader& reader, const WorkOptions& work) {
  constexpr std::size_t max_shown = 12;
  std::vector<std::string> headings;
  for (std::size_t column = 0; column < reader.input_columns(); ++column) {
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

/// A forecaster answers each row with a later row's value. Beside a copied date, that is easily misread.
void note_horizon(const Model& model, const WorkOptions& work) {
  const Value* training = model.fields().find("training");
  const Value* horizon = training != nullptr && training->type() == ValueType::record
                             ? training->record().find("horizon")
                             : nullptr;
  if (horizon == nullptr || horizon->type() != ValueType::unsigned_integer) return;
  const std::uint64_t rows = horizon->unsigned_integer();
  if (rows == 0) return;
  work.on_warning(
      fmt::format("each prediction is a forecast for {} after the one that --id names, not for that row",
                  rows == 1 ? "the row" : fmt::format("{} rows", rows)));
}

std::unique_ptr<CsvReader> open_table(const PredictArguments& arguments, const Model& model,
                                      const WorkOptions& work) {
  const bool inverse = arguments.methods == std::vector<std::string>{"inverse_transform"};
  const Inputs inputs = inverse ? Inputs{} : model.inputs();
  auto reader = arguments.table.open(*arguments.data, {.columns = inputs.columns,
                                                       .number_columns = inputs.width.value_or(0),
                                                       .verbatim = arguments.ids,
                                                       .work = work,
                                                       .read_from = arguments.columns});
  const bool unnamed = std::ranges::all_of(inputs.columns, &std::string::empty, &ColumnSpec::name);
  if (unnamed && arguments.columns.empty()) warn_of_order(*reader, work);
  return reader;
}

Exit predict(const PredictArguments& arguments) {
  check_usage(arguments);
  const LoadOptions options = arguments.reading.load_options("predicting");
  refuse_to_overwrite(options.architecture, "the architecture", arguments.output);
  const Model model = load(arguments.model, options);
  Scorer scorer(model, {arguments.methods, arguments.keep_state, arguments.steps, options.work});
  const std::unique_ptr<CsvReader> reader =
      arguments.data ? open_table(arguments, model, options.work) : nullptr;
  if (!arguments.ids.empty() &&
      (arguments.methods.empty() || std::ranges::count(arguments.methods, "predict") > 0))
    note_horizon(model, options.work);
  const auto next = [&] { return scorer.next(reader.get()); };
  const CsvText text = arguments.raw_text ? CsvText::raw : CsvText::guarded;
  if (arguments.output.empty() || arguments.output == "-") {
    bool first = true;
    for (Table block = next(); block.rows() > 0; block = next())
      print(to_csv(block, std::exchange(first, false), text));
  } else {
    write_csv(arguments.output, next, text, options.work);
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
  command.flag("--raw-text", arguments->raw_text,
               "Write text as it is, with no guard against spreadsheet formulas");
  arguments->table.declare(command);
  arguments->reading.declare(command);
  command.action([arguments] { return predict(*arguments); });
}

}  // namespace modelkeep::cli
