// fit_esn: from a table to a forecaster. It splits off the last rows, scales the rest (standardized.h),
// chooses settings on them (search.h), trains, folds the scaling into the weights, and measures the error on
// the rows that it split off.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/fields.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "modelkeep/fit.h"
#include "models/reservoir/build.h"
#include "models/reservoir/search.h"
#include "models/reservoir/validate.h"
#include "models/rows.h"

namespace modelkeep {
namespace reservoir {
namespace {

constexpr std::size_t min_training_rows = 12;
constexpr std::size_t max_default_washout = 100;

using Names = std::vector<std::string>;

std::optional<std::size_t> position_in(const Names& names, const std::string& name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - names.begin()));
}

void settle_columns(const Table& table, EsnFitOptions& options) {
  if (options.columns.empty()) {
    for (const Column& column : table.columns()) {
      if (options.horizon > 0 || !position_in(options.targets, column.name))
        options.columns.push_back(column.name);
    }
  }
  if (options.columns.empty()) throw InvalidInput("there is no column for the model to read");
  if (options.targets.empty()) options.targets = options.columns;
  for (const std::string& target : options.targets) {
    if (options.horizon == 0 && position_in(options.columns, target)) {
      throw InvalidInput(
          fmt::format("with a horizon of 0, the target {} cannot also be an input", in_quotes(target)));
    }
  }
}

/// The named columns as a matrix. If a value is not finite, the error gives its column's position in `table`.
Tensor finite_columns(const Table& table, const Names& names) {
  std::vector<Column> picked;
  for (const std::string& name : names) picked.push_back(table.at(name));
  Tensor matrix = Table(std::move(picked)).to_matrix();
  try {
    require_finite(matrix);
  } catch (const InvalidCell& cell) {
    throw InvalidCell(cell.problem(), cell.row(),
                      static_cast<std::size_t>(&table.at(names[cell.column()]) - table.columns().data()));
  }
  return matrix;
}

/// Row t of the inputs is paired with row t + horizon of the targets. These are numbers of such pairs;
/// `training` includes the washout.
struct Split {
  std::size_t training;
  std::size_t holdout;
  std::size_t washout;
};

Split split_rows(std::size_t rows, const EsnFitOptions& options) {
  if (constexpr Range shares = {.low = 0, .high = 1, .open_high = true}; !shares.contains(options.holdout)) {
    throw InvalidInput(expected_found(shares.text(), value_text(options.holdout)), {.field = "holdout"});
  }
  const std::size_t pairs = rows - std::min(rows, options.horizon);
  const auto holdout = static_cast<std::size_t>(std::ceil(static_cast<double>(pairs) * options.holdout));
  const std::size_t training = pairs - holdout;
  const std::size_t washout = options.washout.value_or(std::min(training / 10, max_default_washout));
  if (const std::size_t left = training - std::min(training, washout); left < min_training_rows) {
    throw InvalidInput(fmt::format(
        "too few rows: of {}, the horizon, the holdout and the washout leave {} to train on, and it takes {}",
        rows, left, min_training_rows));
  }
  return {training, holdout, washout};
}

/// The parts are validated on their own, so that an error's field is the name of the option in EsnFitOptions.
Record untrained_network(const EsnFitOptions& options) {
  const Record searchable = {{"leak_rate", options.leak_rate.value_or(1)},
                             {"alpha", options.alpha.value_or(1)}};
  Fields settings(searchable);
  const double leak_rate = settings.number("leak_rate", above_zero_to_one);
  const double alpha = settings.number("alpha", Range::at_least(0));
  const Esn::RandomSparse sparse = {.n_neurons = options.n_neurons,
                                    .spectral_radius = options.spectral_radius,
                                    .sparsity = options.sparsity,
                                    .leak_rate = leak_rate,
                                    .input_scaling = options.input_scaling.value_or(1),
                                    .include_bias = true,
                                    .seed = options.seed};
  // The NVAR hands the inputs themselves to the readout, beside the reservoir's state.
  return {{"connection", "parallel"},
          {"reservoirs", List{new_reservoir(sparse), new_reservoir(Esn::Nvar{})}},
          {"readout", new_readout(Esn::Ridge{.alpha = alpha, .solver = Esn::RidgeSolver::cholesky})}};
}

Record train(Record network, const Standardized& data, const Split& split) {
  const Series series = data.rows(0, split.training);
  Stack stack(network);
  stack.lock(series.inputs.columns);
  Readout readout = {network.at("readout").record()};
  fit(stack, readout, {&series, 1}, split.washout);
  stack.store(network);
  return data.in_raw_units(std::move(network), readout.weights);
}

std::vector<HoldoutRmse> holdout_errors(const MatrixView& predicted, const MatrixView& targets,
                                        const Split& split, const EsnFitOptions& options) {
  std::vector<HoldoutRmse> errors;
  if (split.holdout == 0) return errors;
  const double share = 1 / std::sqrt(static_cast<double>(split.holdout));
  for (std::size_t column = 0; column < targets.columns; ++column) {
    HoldoutRmse error = {.target = options.targets[column]};
    for (std::size_t row = split.training; row < split.training + split.holdout; ++row) {
      const double actual = row_of(targets, row + options.horizon)[column];
      const double last_known = row_of(targets, options.horizon > 0 ? row : row - 1)[column];
      error.model = std::hypot(error.model, (row_of(predicted, row)[column] - actual) * share);
      error.baseline = std::hypot(error.baseline, (last_known - actual) * share);
    }
    if (error.model > error.baseline)
      warn(fmt::format("for {} the model does worse than repeating the last value", in_quotes(error.target)));
    errors.push_back(std::move(error));
  }
  return errors;
}

EsnFit fit_forecaster(const Table& table, EsnFitOptions options) {
  settle_columns(table, options);
  const Split split = split_rows(table.rows(), options);
  const Tensor inputs = finite_columns(table, options.columns);
  const Tensor targets = finite_columns(table, options.targets);
  std::vector<std::optional<std::size_t>> input_of_target;
  for (const std::string& target : options.targets)
    input_of_target.push_back(position_in(options.columns, target));

  // The scaling, the search and the training see only the training rows, so the measured error is honest.
  const Standardized data({rows_of(view_of(inputs), 0, split.training),
                           rows_of(view_of(targets), options.horizon, split.training)},
                          std::move(input_of_target));
  const Record untrained = untrained_network(options);
  const Tuning tuning = search(untrained, data, split.training, split.washout, options);
  Record network = train(tuned(untrained, tuning), data, split);
  network.set("inputs", options.columns).set("targets", options.targets);
  network.set("training", Record{{"horizon", options.horizon}});

  Esn esn(Model("esn", std::move(network)));
  const Tensor predicted = esn.predict(inputs);
  auto errors = holdout_errors(view_of(predicted), view_of(targets), split, options);
  options.washout = split.washout;
  options.input_scaling = tuning.input_scaling;
  options.leak_rate = tuning.leak_rate;
  options.alpha = tuning.alpha;
  return {esn.model(), std::move(options), split.training, split.holdout, std::move(errors)};
}

}  // namespace
}  // namespace reservoir

EsnFit fit_esn(const Table& table, const EsnFitOptions& options) {
  const WorkScope scope(options.work);
  return reservoir::fit_forecaster(table, options);
}

}  // namespace modelkeep
