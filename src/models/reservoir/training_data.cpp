#include "models/reservoir/training_data.h"

#include <fmt/format.h>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/reservoir/run.h"
#include "models/rows.h"

namespace modelkeep::reservoir {
namespace {

void require_finite_targets(const Tensor& targets) {
  try {
    require_finite(targets);
  } catch (const InvalidCell& cell) {
    throw InvalidInput(cell.problem(), {.field = fmt::format("targets[{}, {}]", cell.row(), cell.column())});
  }
}

}  // namespace

void expect_values(std::size_t found, std::size_t expected, std::string_view what) {
  if (found != expected) throw ShapeMismatch(expected_found(counted(expected, what), std::to_string(found)));
}

void TrainingData::add(const Rows& inputs, const Inputs& expected, const TensorView& targets,
                       std::size_t washout) {
  const Tensor& x = kept_.emplace_back(as_series(inputs, expected));
  const std::size_t rows = x.shape()[0];
  const bool one_row = rows == 1 && targets.rank() == 1;
  const Tensor& y =
      kept_.emplace_back(as_series(targets, one_row ? Inputs{.width = targets.size()} : Inputs{}));
  if (rows <= washout) {
    throw InvalidInput(washout == 0 ? "there are no rows to train on"
                                    : fmt::format("a washout of {} leaves none of {} to train on", washout,
                                                  counted(rows, "row")));
  }
  expect_values(y.shape()[0], rows, "target row");
  if (y.size() == 0) throw ShapeMismatch("expected at least one target in each row, found 0");
  if (!series_.empty()) {
    expect_values(x.shape()[1], series_.front().inputs.columns, "input column");
    expect_values(y.shape()[1], series_.front().targets.columns, "target column");
  }
  require_finite(x);
  require_finite_targets(y);
  series_.push_back({view_of(x), view_of(y)});
}

}  // namespace modelkeep::reservoir
