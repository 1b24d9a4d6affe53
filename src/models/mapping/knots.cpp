#include "models/mapping/knots.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/learned.h"

namespace modelkeep::mapping {

KnotTable::KnotTable(Fields& fields, std::size_t least, bool may_be_infinite)
    : knots_(may_be_infinite ? fields.tensor("knots", DType::f64, {any_extent}).values<double>()
                             : finite_vector(fields, "knots")),
      offsets_(group_offsets(fields, "knot_counts", any_extent, least, knots_.size())) {
  if (columns() == 0) fields.refuse("knot_counts", "at least one column");
  for (std::size_t column = 0; column < columns(); ++column)
    expect_ascending(fields, "knots", offset(column), of(column));
}

void expect_ascending(Fields& fields, std::string_view name, std::size_t first,
                      std::span<const double> knots) {
  for (std::size_t i = 0; i < knots.size(); ++i) {
    if (std::isnan(knots[i]) || (i > 0 && knots[i] < knots[i - 1]))
      refuse_element(fields, name, first + i, "a number that is not below the one before it");
  }
}

// This is a binary search without branches. Each halving is done for all the cells before the next, so that
// the processor overlaps their loads instead of waiting for one cell's.
KnotCounts count_at_most(std::span<const double> knots, std::span<const double> cells) {
  KnotCounts counts;
  std::fill_n(counts.begin(), cells.size(), 0);
  for (std::size_t left = knots.size(); left > 0;) {
    const std::size_t step = std::max<std::size_t>(left / 2, 1);
    const double* const probed = knots.data() + step - 1;
    for (std::size_t i = 0; i < cells.size(); ++i)
      counts[i] += step * static_cast<std::size_t>(probed[counts[i]] <= cells[i]);
    left -= step;
  }
  return counts;
}

void refuse_outside(double value, double low, double high, std::size_t row, std::size_t column) {
  throw InvalidCell(
      expected_found(fmt::format("a number from {} to {}", low, high), fmt::format("{}", value)), row,
      column);
}

}  // namespace modelkeep::mapping
