#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <memory>

#include "command.h"
#include "modelkeep/fit.h"
#include "shared_options.h"
#include "terminal.h"

namespace modelkeep::cli {
namespace {

struct LinearArguments {
  std::string data;
  std::string output;
  std::vector<std::string> targets;
  std::vector<std::string> columns;
  bool no_intercept = false;
  TableOptions table;
  WritingOptions writing;
};

void check_usage(const LinearArguments& arguments) {
  if (arguments.targets.empty()) throw UsageError("--target is required");
  if (arguments.output.empty()) throw UsageError("--output is required");
  std::error_code absent;
  if (std::filesystem::equivalent(arguments.data, arguments.output, absent))
    throw UsageError("--output would overwrite the data");
  std::vector<std::string> names = arguments.columns;
  names.insert(names.end(), arguments.targets.begin(), arguments.targets.end());
  std::ranges::sort(names);
  if (const auto twice = std::ranges::adjacent_find(names); twice != names.end()) {
    throw UsageError(fmt::format("--columns and --target name \"{}\" twice", *twice));
  }
}

/// With --columns the reader gives just those and then the targets, and otherwise every column.
CsvOptions columns_to_read(const LinearArguments& arguments, const WorkOptions& work) {
  CsvOptions options{.work = work};
  if (arguments.columns.empty()) return options;
  for (const std::string& name : arguments.columns) options.columns.push_back({name});
  for (const std::string& name : arguments.targets) options.columns.push_back({name});
  return options;
}

/// Positions in the table of the features, and then of the targets.
std::vector<std::size_t> choose_columns(const Table& table, const std::vector<std::string>& targets,
                                        const WorkOptions& work) {
  std::vector<std::size_t> chosen;
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    const Column& column = table.columns()[i];
    if (std::ranges::count(targets, column.name) > 0) continue;
    if (column.values.dtype() != DType::text) {
      chosen.push_back(i);
    } else {
      work.on_warning(fmt::format("column \"{}\" holds text and is left out", printable(column.name)));
    }
  }
  if (chosen.empty()) throw InvalidInput("the table has no column of numbers to predict the target from");
  for (const std::string& name : targets)
    chosen.push_back(static_cast<std::size_t>(&table.at(name) - table.columns().data()));
  return chosen;
}

Table select(const Table& table, std::span<const std::size_t> positions) {
  std::vector<Column> columns;
  for (const std::size_t position : positions) columns.push_back(table.columns()[position]);
  return Table(std::move(columns));
}

void report(const Model& model, const Table& features, const Table& targets) {
  const auto coefficients = model.fields().at("coefficients").tensor().values<double>();
  const Value* const intercepts = model.fields().find("intercepts");
  auto coefficient = coefficients.begin();
  for (std::size_t t = 0; t < targets.columns().size(); ++t) {
    print(fmt::format("{} =\n", printable(targets.columns()[t].name)));
    for (const Column& column : features.columns())
      print(fmt::format("  {:+.6g} * {}\n", *coefficient++, printable(column.name)));
    if (intercepts != nullptr) print(fmt::format("  {:+.6g}\n", intercepts->tensor().values<double>()[t]));
  }
  print(fmt::format("R² {:.4f} on the {} rows it was fitted to\n", model.score(features, targets.to_matrix()),
                    features.rows()));
}

Exit run_fit_linear(const LinearArguments& arguments) {
  check_usage(arguments);
  const WorkOptions work = terminal_work("fitting", 0);
  const auto reader = arguments.table.open(arguments.data, columns_to_read(arguments, work));
  const Table table = reader->rest();
  if (table.rows() == 0) throw InvalidInput("the table has no rows", {.file = arguments.data});
  const std::vector<std::size_t> chosen = choose_columns(table, arguments.targets, work);
  const Table features = select(table, std::span(chosen).first(chosen.size() - arguments.targets.size()));
  const Table targets = select(table, std::span(chosen).last(arguments.targets.size()));
  try {
    const Model model =
        fit_linear(features, targets, {.fit_intercept = !arguments.no_intercept, .work = work});
    save(model, arguments.output, arguments.writing.save_options(work.threads));
    report(model, features, targets);
  } catch (const InvalidCell& error) {
    throw reader->locate(InvalidCell(error.problem(), error.row(), chosen[error.column()]));
  }
  return Exit::fine;
}

}  // namespace

void add_fit_linear(Command& fit) {
  const auto arguments = std::make_shared<LinearArguments>();
  Command command = fit.subcommand(
      "linear", "Fit a linear model by ordinary least squares",
      "modelkeep fit linear houses.csv --target price -o model.bin\n"
      "modelkeep fit linear houses.csv --target price --columns area,age -o model.safetensors");
  command.positional("DATA", arguments->data, "A CSV file, or - for standard input");
  command.option("-o,--output", "MODEL", arguments->output, "The file to write; .bin is RustyML's format");
  command.option("--target", "Y,Z", arguments->targets, "The columns to predict");
  command.option("--columns", "A,B", arguments->columns,
                 "The columns to predict from (default: the other numbers)");
  command.flag("--no-intercept", arguments->no_intercept, "Pass through the origin");
  arguments->table.declare(command);
  arguments->writing.declare(command);
  command.action([arguments] { return run_fit_linear(*arguments); });
}

}  // namespace modelkeep::cli
