#include "models/reservoir/search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/parallel.h"
#include "core/work_scope.h"
#include "models/reservoir/ridge.h"
#include "models/reservoir/run.h"

namespace modelkeep::reservoir {
namespace {

/// More rows than this slow the search without changing its choice much.
constexpr std::size_t max_search_rows = 20'000;
constexpr std::size_t parts = 4;

/// Settings, and the squared errors that they made on validation rows.
struct ScoredTuning {
  Tuning tuning;
  double rows = 0;
  double sum = 0;
  double sum_of_squares = 0;

  void score(const Matrix& weights, const MatrixView& features, const MatrixView& targets) {
    std::vector<double> output(targets.columns);
    for (std::size_t row = 0; row < features.rows; ++row) {
      read_out(weights, row_of(features, row).data(), output);
      double squared = 0;
      for (std::size_t i = 0; i < output.size(); ++i)
        squared += std::pow(output[i] - row_of(targets, row)[i], 2);
      rows += 1;
      sum += squared;
      sum_of_squares += squared * squared;
    }
  }

  [[nodiscard]] double mean() const {
    return std::isnan(sum) ? std::numeric_limits<double>::infinity() : sum / rows;
  }
  [[nodiscard]] double standard_error() const {
    return std::sqrt(std::max(0.0, (sum_of_squares / rows) - (mean() * mean())) / rows);
  }
  /// How weakly this candidate is regularised. Features grow with the input scaling, and larger features need
  /// smaller weights, so the same alpha restrains them less.
  [[nodiscard]] double flexibility() const {
    return tuning.input_scaling * tuning.input_scaling / tuning.alpha;
  }
};

std::vector<double> values_to_try(std::optional<double> fixed, std::initializer_list<double> grid) {
  return fixed ? std::vector<double>{*fixed} : std::vector<double>(grid);
}

/// Cuts the series into parts, and scores each part after the first with a readout trained on all before it.
/// The candidates must differ only in alpha, so that one pass through the reservoir serves them all.
void validate(const Record& network, const Series& series, std::size_t washout,
              std::span<ScoredTuning> candidates) {
  Stack stack(tuned(network, candidates.front().tuning));
  stack.lock(series.inputs.columns);
  const std::size_t columns = stack.feature_count() + 1;
  const std::size_t rows = series.inputs.rows - washout;
  RidgeProblem problem(Esn::RidgeSolver::cholesky, rows, columns, series.targets.columns);
  std::vector<Matrix> weights(candidates.size());
  for (std::size_t part = 0, begin = 0; part < parts; ++part) {
    const bool last = part + 1 == parts;
    const std::size_t end = washout + (rows * (part + 1) / parts);
    const Series stretch = {rows_of(series.inputs, begin, end - begin),
                            rows_of(series.targets, begin, end - begin)};
    for_each_block(stack, stretch, part == 0 ? washout : 0, columns,
                   [&](const MatrixView& z, const MatrixView& y) {
                     for (std::size_t i = 0; part > 0 && i < candidates.size(); ++i)
                       candidates[i].score(weights[i], z, y);
                     if (!last) problem.add(z, y);
                   });
    if (last) break;
    parallel_for(candidates.size(), 1, [&](std::size_t i, std::size_t /*end*/) {
      weights[i] = problem.solve(candidates[i].tuning.alpha, 0);
    });
    begin = end;
  }
}

/// Among the candidates whose error is within one standard error of the lowest, picks the most regularised.
/// On noisy data many candidates are about equally good, and the flexible ones among them forecast badly once
/// the series leaves the range that they were trained on.
Tuning most_cautious_of_the_best(std::vector<ScoredTuning> candidates) {
  const ScoredTuning best = std::ranges::min(candidates, {}, &ScoredTuning::mean);
  std::erase_if(candidates, [&](const ScoredTuning& other) {
    return other.mean() > best.mean() + best.standard_error();
  });
  return std::ranges::min(candidates, {},
                          [](const ScoredTuning& tied) { return std::pair(tied.flexibility(), tied.mean()); })
      .tuning;
}

}  // namespace

Record tuned(Record network, const Tuning& tuning) {
  List layers = network.at("reservoirs").list();
  layers.front() = Record(layers.front().record())
                       .set("input_scaling", tuning.input_scaling)
                       .set("leak_rate", tuning.leak_rate);
  Record readout = network.at("readout").record();
  return network.set("reservoirs", std::move(layers)).set("readout", readout.set("alpha", tuning.alpha));
}

Tuning search(const Record& network, const Standardized& data, std::size_t rows, std::size_t washout,
              const EsnFitOptions& options) {
  const auto alphas =
      values_to_try(options.alpha, {1e6, 1e4, 1e3, 100, 10, 1, 0.1, 0.01, 1e-3, 1e-4, 1e-6, 1e-8});
  std::vector<ScoredTuning> candidates;
  for (const double scaling : values_to_try(options.input_scaling, {0.03, 0.1, 0.3, 1})) {
    for (const double leak : values_to_try(options.leak_rate, {1, 0.6, 0.3, 0.1})) {
      for (const double alpha : alphas) candidates.push_back({{scaling, leak, alpha}});
    }
  }
  if (candidates.size() == 1) return candidates.front().tuning;

  const std::size_t used = washout + std::min(rows - washout, max_search_rows);
  // Progress counts candidates, so the reports that each run would make about its rows are switched off.
  const WorkOptions silent = {.on_progress = [](std::uint64_t /*done*/, std::uint64_t /*total*/) {}};
  for (std::size_t first = 0; first < candidates.size(); first += alphas.size()) {
    report_progress(first, candidates.size());
    const WorkScope scope(silent);
    validate(network, data.rows(rows - used, used), washout,
             std::span(candidates).subspan(first, alphas.size()));
  }
  report_progress(candidates.size(), candidates.size());
  return most_cautious_of_the_best(std::move(candidates));
}

}  // namespace modelkeep::reservoir
