#include <fmt/format.h>
#include <malloc.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <fstream>
#include <memory>
#include <utility>

#include "command.h"
#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "modelkeep/json_lines.h"
#include "modelkeep/scorer.h"
#include "predict_warnings.h"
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
  bool json_lines = false;
  TableOptions table;
  ReadingOptions reading;
};

/// A file's extension settles its form. Where it says nothing, the form is `otherwise`.
bool holds_json_lines(const std::string& path, bool otherwise) {
  const std::string extension = extension_of(path);
  if (extension == ".jsonl" || extension == ".ndjson") return true;
  return otherwise && extension != ".csv" && extension != ".tsv";
}

bool reads_json_lines(const PredictArguments& arguments) {
  return arguments.data && holds_json_lines(*arguments.data, arguments.json_lines);
}

bool writes_json_lines(const PredictArguments& arguments) {
  return holds_json_lines(arguments.output, arguments.json_lines || reads_json_lines(arguments));
}

bool prints(const PredictArguments& arguments) { return arguments.output.empty() || arguments.output == "-"; }

/// Whether lines are answered one for one. That takes a stream at both ends: a file of rows stops at its
/// first bad line, and a file of answers appears only if every row succeeds.
bool serves(const PredictArguments& arguments) {
  if (!reads_json_lines(arguments) || !writes_json_lines(arguments) || arguments.steps) return false;
  std::error_code absent;
  return (*arguments.data == "-" || *arguments.data == "/dev/stdin" ||
          std::filesystem::is_other(*arguments.data, absent)) &&
         (prints(arguments) || std::filesystem::is_fifo(arguments.output, absent));
}

void check_usage(const PredictArguments& arguments) {
  if (!arguments.data && !(arguments.steps && arguments.keep_state)) throw UsageError("DATA is required");
  if (arguments.steps && (!arguments.ids.empty() || !arguments.methods.empty())) {
    throw UsageError("--steps generates new rows, so it takes neither --id nor --method");
  }
  refuse_to_overwrite(arguments.model, "the model", arguments.output);
  if (arguments.data) refuse_to_overwrite(*arguments.data, "the data", arguments.output);
  if (const std::string_view flag = arguments.table.first_given();
      !flag.empty() && reads_json_lines(arguments))
    throw UsageError(fmt::format("{} is for CSV, and the rows are JSON Lines", flag));
  const std::string extension = extension_of(arguments.output);
  for (const char* of_model : {".safetensors", ".rclib", ".grx", ".cbm", ".ubj", ".model", ".bin"}) {
    if (extension == of_model)
      throw UsageError(
          "the output is CSV or JSON Lines, so it may not take a model's extension; use .csv or .jsonl");
  }
  const bool inverse = std::ranges::count(arguments.methods, "inverse_transform") > 0;
  if (inverse && arguments.methods.size() > 1)
    throw UsageError("inverse_transform reads other columns, so it runs alone");
}

Inputs inputs_to_read(const PredictArguments& arguments, const Model& model) {
  return arguments.methods == std::vector<std::string>{"inverse_transform"} ? Inputs{} : model.inputs();
}

std::unique_ptr<JsonLinesReader> open_lines(const PredictArguments& arguments, const Model& model,
                                            const WorkOptions& work) {
  return std::make_unique<JsonLinesReader>(*arguments.data == "-" ? "/dev/stdin" : *arguments.data,
                                           JsonLinesOptions{.inputs = inputs_to_read(arguments, model),
                                                            .verbatim = arguments.ids,
                                                            .verbatim_as_json = writes_json_lines(arguments),
                                                            .read_from = arguments.columns,
                                                            .work = work});
}

std::unique_ptr<CsvReader> open_table(const PredictArguments& arguments, const Model& model,
                                      const WorkOptions& work) {
  const Inputs inputs = inputs_to_read(arguments, model);
  auto reader = arguments.table.open(*arguments.data, {.columns = inputs.columns,
                                                       .number_columns = inputs.width.value_or(0),
                                                       .verbatim = arguments.ids,
                                                       .work = work,
                                                       .read_from = arguments.columns,
                                                       .as_rows_arrive = prints(arguments)});
  const bool unnamed = std::ranges::all_of(inputs.columns, &std::string::empty, &ColumnSpec::name);
  if (unnamed && arguments.columns.empty()) warn_of_order(*reader, work);
  return reader;
}

Exit serve(const PredictArguments& arguments, JsonLinesReader& requests, Scorer& scorer) {
  std::ofstream pipe;
  if (!prints(arguments)) pipe.open(arguments.output);
  const std::size_t errors = requests.serve(scorer, [&](std::string_view lines) {
    if (prints(arguments)) return print(lines);
    if (!(pipe << lines << std::flush))
      throw IoError("cannot write", {errno, std::generic_category()}, arguments.output);
  });
  if (errors == 0) return Exit::fine;
  complain(fmt::format("{} line{} answered with an error", errors, errors == 1 ? " was" : "s were"));
  return Exit::refused;
}

void write_answers(const PredictArguments& arguments, const std::function<Table()>& next,
                   const WorkOptions& work) {
  const bool as_lines = writes_json_lines(arguments);
  const std::size_t json_columns = reads_json_lines(arguments) ? arguments.ids.size() : 0;
  const CsvText text = arguments.raw_text ? CsvText::raw : CsvText::guarded;
  if (prints(arguments)) {
    bool first = true;
    for (Table block = next(); block.rows() > 0; block = next())
      print(as_lines ? to_json_lines(block, json_columns, work)
                     : to_csv(block, std::exchange(first, false), text, work));
  } else if (as_lines) {
    write_json_lines(arguments.output, next, json_columns, work);
  } else {
    write_csv(arguments.output, next, text, work);
  }
}

/// Each block of rows needs as much memory as the one before. By default glibc hands it back to the system in
/// between, and clearing the new pages then takes a twentieth of the time.
void keep_freed_memory() {
#ifdef M_TRIM_THRESHOLD
  // NOLINTBEGIN(concurrency-mt-unsafe): no other thread has started
  ::mallopt(M_MMAP_THRESHOLD, 8 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 32 << 20);
  // NOLINTEND(concurrency-mt-unsafe)
#endif
}

Exit predict(const PredictArguments& arguments) {
  check_usage(arguments);
  keep_freed_memory();
  const LoadOptions options = arguments.reading.load_options("predicting");
  refuse_to_overwrite(options.architecture, "the architecture", arguments.output);
  const Model model = load(arguments.model, options);
  Scorer scorer(model, {.methods = arguments.methods,
                        .keep_state = arguments.keep_state,
                        .steps = arguments.steps,
                        .work = options.work,
                        .warn_at_once = serves(arguments)});
  const auto lines = reads_json_lines(arguments) ? open_lines(arguments, model, options.work) : nullptr;
  const auto table = arguments.data && !lines ? open_table(arguments, model, options.work) : nullptr;
  if (!arguments.ids.empty() &&
      (arguments.methods.empty() || std::ranges::count(arguments.methods, "predict") > 0))
    note_horizon(model, options.work);
  warn_of_output_name(arguments.output, writes_json_lines(arguments), options.work);
  if (serves(arguments)) return serve(arguments, *lines, scorer);
  TableReader* const reader = lines ? static_cast<TableReader*>(lines.get()) : table.get();
  write_answers(arguments, [&] { return scorer.next(reader); }, options.work);
  return Exit::fine;
}

}  // namespace

void add_predict(Command& program) {
  const auto arguments = std::make_shared<PredictArguments>();
  Command command = program.subcommand(
      "predict", "Run a model on a table and print CSV or JSON Lines",
      "modelkeep predict model.rclib series.csv --columns level\n"
      "modelkeep predict model.rclib series.csv --columns level --steps 12\n"
      "modelkeep predict model.safetensors new.csv --method predict,predict_proba --id name\n"
      "echo '{\"level\": 0.5}' | modelkeep predict model.rclib - --jsonl\n"
      "cat rows.csv | modelkeep predict kmeans.bin - -o labels.csv");
  command.positional("MODEL", arguments->model, "The model to run");
  command.positional("DATA", arguments->data, "A CSV or .jsonl file, or - for standard input");
  command.option("-o,--output", "OUT.csv", arguments->output, "Write this file instead of standard output");
  command.option(
      "--method", "M,M", arguments->methods,
      "predict (default), predict_proba, decision_function, score_samples, transform or inverse_transform");
  command.option("--columns", "A,B", arguments->columns,
                 "The input columns, by heading, by key or by position from 1");
  command.option("--id", "A,B", arguments->ids, "Columns to copy to the output");
  command.option("--steps", "N", arguments->steps, "After running DATA, print N generated rows (reservoirs)");
  command.flag("--jsonl", arguments->json_lines,
               "JSON Lines in and out; on a pipe, answer each line as it comes");
  command.flag("--keep-state", arguments->keep_state,
               "Start from the stored state, not a reset (reservoirs)");
  command.flag("--raw-text", arguments->raw_text,
               "Write text as it is, with no guard against spreadsheet formulas");
  arguments->table.declare(command);
  arguments->reading.declare(command);
  command.action([arguments] { return predict(*arguments); });
}

}  // namespace modelkeep::cli
