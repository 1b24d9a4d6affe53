#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "command.h"
#include "modelkeep/fit.h"
#include "shared_options.h"
#include "terminal.h"
#include "training_table.h"

namespace modelkeep::cli {
namespace {

struct LinearArguments {
  std::string data;
  std::string output;
  std::vector<std::string> targets;
  std::vector<std::string> columns;
  bool no_intercept = false;
  std::size_t threads = 0;
  TableOptions table;
  WritingOptions writing;
};

void check_usage(const LinearArguments& arguments) {
  if (arguments.targets.empty()) throw UsageError("--target is required");
  check_model_output(arguments.data, arguments.output);
}

Names feature_names(const TrainingTable& table) {
  table.refuse_target_as_column();
  Names names = table.columns();
  if (!names.empty()) return names;
  for (const Column& column : table.all().columns()) {
    if (std::ranges::count(table.targets(), column.name) == 0) names.push_back(column.name);
  }
  if (names.empty()) throw InvalidInput("the table has no column of numbers to predict the target from");
  return names;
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
  const WorkOptions work = terminal_work("fitting", arguments.threads);
  const TrainingTable table(arguments.table, arguments.data, arguments.columns, arguments.targets, work);
  Names names = feature_names(table);
  const Table features = table.select(names);
  const Table targets = table.select(table.targets());
  try {
    const Model model =
        fit_linear(features, targets, {.fit_intercept = !arguments.no_intercept, .work = work});
    save(table.without_made_up_names(model), arguments.output, arguments.writing.save_options(work.threads));
    report(model, features, targets);
  } catch (const InvalidCell& error) {
    names.insert(names.end(), table.targets().begin(), table.targets().end());
    throw table.locate(error, names[error.column()]);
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
  command.option("-o,--output", "MODEL", arguments->output,
                 "The file to write (required); .bin is RustyML's format");
  command.option("--target", "Y,Z", arguments->targets, "The columns to predict (required)");
  command.option("--columns", "A,B", arguments->columns,
                 "The columns to predict from (default: the other numbers)");
  command.flag("--no-intercept", arguments->no_intercept, "Pass through the origin");
  declare_threads(command, arguments->threads);
  arguments->table.declare(command);
  arguments->writing.declare(command);
  command.action([arguments] { return run_fit_linear(*arguments); });
}

}  // namespace modelkeep::cli
