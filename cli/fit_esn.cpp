#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <limits>
#include <memory>
#include <string_view>
#include <utility>

#include "command.h"
#include "modelkeep/fit.h"
#include "shared_options.h"
#include "terminal.h"
#include "training_table.h"

namespace modelkeep::cli {
namespace {

struct EsnArguments {
  std::string data;
  std::string output;
  EsnFitOptions forecast;
  std::size_t seed = forecast.seed;
  std::size_t threads = 0;
  TableOptions table;
  WritingOptions writing;
};

void check_usage(const EsnArguments& arguments) {
  check_model_output(arguments.data, arguments.output);
  if (arguments.forecast.horizon == 0 && arguments.forecast.targets.empty())
    throw UsageError("--horizon 0 needs a --target to estimate from the other columns");
  if (arguments.seed > std::numeric_limits<std::uint32_t>::max())
    throw UsageError("--seed must fit in 32 bits");
}

/// `fit_esn` checks the range of each option, and gives the name of a wrong one as the error's field. This
/// reports such an error under the option's flag.
void blame_flag(const InvalidInput& error) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> flags = {{
      {"holdout", "--holdout"},
      {"n_neurons", "--neurons"},
      {"spectral_radius", "--spectral-radius"},
      {"sparsity", "--sparsity"},
      {"input_scaling", "--input-scaling"},
      {"leak_rate", "--leak"},
      {"alpha", "--alpha"},
  }};
  for (const auto& [option, flag] : flags) {
    if (error.place().field == option) throw UsageError(fmt::format("{}: {}", flag, error.problem()));
  }
}

std::string describe_horizon(std::size_t horizon) {
  if (horizon == 0) return "in the same row";
  return horizon == 1 ? "in the next row" : fmt::format("{} rows ahead", horizon);
}

void report(const EsnFit& forecast) {
  const EsnFitOptions& chosen = forecast.chosen;
  print(printable(fmt::format("predicts {} {} from {}", fmt::join(chosen.targets, ", "),
                              describe_horizon(chosen.horizon), fmt::join(chosen.columns, ", "))) +
        "\n");
  print(fmt::format("settings: --neurons {} --input-scaling {} --leak {} --alpha {} --washout {}\n",
                    chosen.n_neurons, chosen.input_scaling.value_or(0), chosen.leak_rate.value_or(0),
                    chosen.alpha.value_or(0), chosen.washout.value_or(0)));
  print(fmt::format("trained on {} rows, held out the last {}\n", forecast.training_rows,
                    forecast.holdout_rows));
  for (const HoldoutRmse& error : forecast.errors) {
    print(fmt::format("{}: RMSE {:.4g} on the held-out rows; repeating the last value gives {:.4g}\n",
                      printable(error.target), error.model, error.baseline));
  }
}

Exit run_fit_esn(const EsnArguments& arguments) {
  check_usage(arguments);
  EsnFitOptions options = arguments.forecast;
  options.seed = static_cast<std::uint32_t>(arguments.seed);
  options.work = terminal_work("fitting", arguments.threads);
  const TrainingTable table(arguments.table, arguments.data, options.columns, options.targets, options.work);
  options.columns = table.columns();
  options.targets = table.targets();
  if (options.horizon == 0) table.refuse_target_as_column();
  try {
    const EsnFit forecast = fit_esn(table.all(), options);
    save(table.without_made_up_names(forecast.model), arguments.output,
         arguments.writing.save_options(arguments.threads));
    report(forecast);
  } catch (const InvalidCell& error) {
    throw table.locate(error, table.all().columns()[error.column()].name);
  } catch (const InvalidInput& error) {
    blame_flag(error);
    throw;
  }
  return Exit::fine;
}

}  // namespace

void add_fit_esn(Command& fit) {
  const auto arguments = std::make_shared<EsnArguments>();
  EsnFitOptions& forecast = arguments->forecast;
  Command command = fit.subcommand(
      "esn", "Train an echo state network to forecast a series",
      "modelkeep fit esn sunspots.csv --columns Sunspots -o model.rclib\n"
      "modelkeep fit esn river.csv --columns rain,level --target level --horizon 3 -o model.rclib\n"
      "modelkeep fit esn sensors.csv --target flow --horizon 0 -o model.safetensors");
  command.positional("DATA", arguments->data,
                     "A CSV file with a row for each time step, oldest first, or - for standard input");
  command.option("-o,--output", "MODEL", arguments->output,
                 "The file to write (required), such as model.rclib");
  command.option("--columns", "A,B", forecast.columns,
                 "The columns that the model reads (default: all numbers)");
  command.option("--target", "Y,Z", forecast.targets, "The columns to forecast (default: those it reads)");
  command.option("--horizon", "N", forecast.horizon,
                 "Rows ahead (default 1); 0 estimates --target in the same row");
  command.option("--holdout", "SHARE", forecast.holdout,
                 "The tail that only measures the error (default 0.2)");
  command.option("--neurons", "N", forecast.n_neurons, "The size of the reservoir (default 300)");
  command.option("--spectral-radius", "R", forecast.spectral_radius, "How long it remembers (default 0.9)");
  command.option("--sparsity", "SHARE", forecast.sparsity,
                 "The share of connections that exist (default 0.1)");
  command.option("--input-scaling", "S", forecast.input_scaling,
                 "The size of the input weights, for standardised inputs (default: searched)");
  command.option("--leak", "RATE", forecast.leak_rate, "The leak rate, in (0, 1] (default: searched)");
  command.option("--alpha", "A", forecast.alpha, "The ridge penalty (default: searched)");
  command.option("--washout", "N", forecast.washout,
                 "Rows to run before learning (default: a tenth, up to 100)");
  command.option("--seed", "N", arguments->seed, "The seed of the random weights (default 42)");
  declare_threads(command, arguments->threads);
  arguments->table.declare(command);
  arguments->writing.declare(command);
  command.action([arguments] { return run_fit_esn(*arguments); });
}

}  // namespace modelkeep::cli
