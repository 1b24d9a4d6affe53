#include "models/reservoir/train.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/ridge.h"
#include "models/reservoir/run.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t max_block_rows = 512;
constexpr std::size_t max_block_values = std::size_t{1} << 22U;

void learn_rows(Readout& readout, OnlineLearner& learner, const MatrixView& features,
                const MatrixView& targets, std::size_t batch_rows) {
  if (batch_rows > 1 && learner.learns_by_blocks()) {
    learner.learn_block(readout.weights, features, targets);
    return;
  }
  for (std::size_t row = 0; row < features.rows; ++row) {
    check_cancelled();
    learner.learn(readout.weights, row_of(features, row).data(), row_of(targets, row));
  }
}

void require_finite_weights(const Readout& readout) {
  if (!all_finite(readout.weights.values())) throw InvalidInput("training would make the weights infinite");
}

}  // namespace

bool Readout::is_online() const {
  const std::string& type = fields.at("type").text();
  return type == "rls" || type == "lms";
}

std::size_t Readout::columns_for(const Stack& stack) const {
  return stack.feature_count() + (fields.at("include_bias").boolean() ? 1 : 0);
}

void Readout::start(const Stack& stack, std::size_t outputs) {
  weights = Matrix(outputs, columns_for(stack));
  if (is_online()) learner.emplace(fields, weights, false);
}

void for_each_block(Stack& stack, const Series& series, std::size_t washout, std::size_t columns,
                    BlockHandler handle) {
  const std::size_t rows = series.inputs.rows;
  Matrix block(std::min(rows, std::clamp<std::size_t>(max_block_values / columns, 1, max_block_rows)),
               columns);
  std::size_t filled = 0;
  run_rows(stack, series.inputs, [&](std::size_t row) {
    if (row < washout) return;
    if (!all_finite({stack.features(), columns})) {
      throw InvalidInput(
          fmt::format("the reservoirs' state is not finite after row {}, so it cannot be learned from", row));
    }
    std::copy_n(stack.features(), columns, block.row(filled++));
    if (filled < block.rows() && row + 1 < rows) return;
    handle(rows_of(block.view(), 0, filled), rows_of(series.targets, row + 1 - filled, filled));
    filled = 0;
  });
}

void fit(Stack& stack, Readout& readout, std::span<const Series> all_series, std::size_t washout) {
  std::size_t rows = 0;
  for (const Series& series : all_series) rows += series.inputs.rows - washout;
  readout.start(stack, all_series.front().targets.columns);
  const std::size_t columns = readout.weights.columns();
  const auto run_all = [&](BlockHandler handle) {
    for (const Series& series : all_series) {
      stack.reset();
      for_each_block(stack, series, washout, columns, handle);
    }
  };
  if (readout.learner) {
    run_all(
        [&](const MatrixView& z, const MatrixView& y) { learn_rows(readout, *readout.learner, z, y, rows); });
  } else {
    auto solver = chosen(readout.fields, "solver", ridge_solvers);
    if (solver == Esn::RidgeSolver::automatic) solver = automatic_solver(stack.feature_count(), rows);
    RidgeProblem problem(solver, rows, columns, readout.weights.rows());
    run_all([&](const MatrixView& z, const MatrixView& y) { problem.add(z, y); });
    readout.weights =
        problem.solve(readout.fields.at("alpha").number(), readout.fields.at("tolerance").number());
    readout.fields.set("effective_solver", name_of(solver, ridge_solvers));
  }
  require_finite_weights(readout);
}

void partial_fit(Stack& stack, Readout& readout, const Series& series) {
  OnlineLearner& learner = readout.learner.value();
  const std::size_t rows = series.inputs.rows;
  const std::size_t columns = readout.weights.columns();
  if (const auto rate = learner.lms_rate()) {
    Matrix updated = readout.weights;
    for_each_block(stack, series, 0, columns, [&](const MatrixView& z, const MatrixView& y) {
      add_error_gradient(readout.weights, z, y, *rate / static_cast<double>(rows), z, updated);
    });
    readout.weights = std::move(updated);
  } else {
    for_each_block(stack, series, 0, columns, [&](const MatrixView& z, const MatrixView& y) {
      learn_rows(readout, learner, z, y, rows);
    });
  }
  require_finite_weights(readout);
}

}  // namespace modelkeep::reservoir
