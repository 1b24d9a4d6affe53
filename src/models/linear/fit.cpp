// fit_linear: checks the rows and targets, has least_squares.h solve for the coefficients, and stores them as
// the fields of a "linear_regressor".

#include "modelkeep/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/linear/least_squares.h"
#include "models/rows.h"

namespace modelkeep {
namespace {

/// Returns the rows as a matrix, in which a rank-1 tensor becomes one column.
Tensor as_columns(const Rows& rows) {
  const bool is_column = rows.tensor() != nullptr && rows.tensor()->rank() == 1;
  return as_matrix(rows, is_column ? Inputs{.width = 1} : Inputs{});
}

/// Stores a Table's column names in `field`, provided that every column has one.
void keep_names(const Rows& rows, std::string field, Record& fields) {
  if (rows.table() == nullptr) return;
  std::vector<std::string> names;
  for (const Column& column : rows.table()->columns()) names.push_back(column.name);
  if (std::ranges::none_of(names, &std::string::empty)) fields.set(std::move(field), names);
}

/// Errors number the target columns after the `features` input columns, so that the two can be told apart.
void require_finite_targets(const Tensor& targets, std::size_t features) {
  try {
    require_finite(targets);
  } catch (const InvalidCell& error) {
    throw InvalidCell(error.problem(), error.row(), features + error.column());
  }
}

}  // namespace

Model fit_linear(const Rows& rows, const Rows& targets, const LinearFitOptions& options) {
  const WorkScope scope(options.work);
  const Tensor x = as_columns(rows);
  const Tensor y = as_columns(targets);
  const std::size_t count = x.shape()[0];
  const std::size_t features = x.shape()[1];
  if (x.size() == 0)
    throw InvalidInput(expected_found("at least one row and one feature", "shape " + shape_text(x.shape())));
  if (y.shape()[0] != count || y.size() == 0) {
    throw ShapeMismatch(
        expected_found("targets for " + counted(count, "row"), "shape " + shape_text(y.shape())));
  }
  require_finite(x);
  require_finite_targets(y, features);

  LeastSquares fit = solve_least_squares(x, y, options.fit_intercept);
  // Checking the intercepts is enough: they are computed from the coefficients, even in a fit through the
  // origin, so an infinite coefficient makes its intercept infinite or NaN.
  if (!std::ranges::all_of(fit.intercepts, [](double value) { return std::isfinite(value); })) {
    throw InvalidInput("the coefficients are too large for a double; rescale the columns");
  }
  if (fit.rank < features) {
    warn(fmt::format(
        "the rows fix only {} of {}: columns are constant or depend on each other, or rows are too few. "
        "This is one of many equally good fits",
        fit.rank, counted(features, "coefficient")));
  }

  const bool has_output_axis =
      y.shape()[1] > 1 || (targets.tensor() != nullptr && targets.tensor()->rank() == 2);
  Record fields;
  fields.set("coefficients", Tensor(std::move(fit.coefficients),
                                    has_output_axis ? Shape{y.shape()[1], features} : Shape{features}));
  if (options.fit_intercept) fields.set("intercepts", fit.intercepts);
  keep_names(rows, "inputs", fields);
  keep_names(targets, "targets", fields);
  return {"linear_regressor", std::move(fields)};
}

}  // namespace modelkeep
