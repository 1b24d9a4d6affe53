#pragma once

// Knots are the places at which a piecewise function changes from one piece to the next: the edges of bins,
// quantiles, or the corners of a broken line.

#include <array>
#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "models/mapping/mapping.h"

namespace modelkeep::mapping {

/// The ascending knots of each column, which a model stores one column after another in the field `knots`,
/// with their numbers in `knot_counts`. Knots may repeat.
class KnotTable {
 public:
  /// Each column must have at least `least` knots. They must be finite unless `may_be_infinite`.
  KnotTable(Fields& fields, std::size_t least, bool may_be_infinite = false);

  [[nodiscard]] std::size_t columns() const { return offsets_.size() - 1; }
  [[nodiscard]] std::size_t size() const { return knots_.size(); }
  /// The position of a column's first knot among all of them.
  [[nodiscard]] std::size_t offset(std::size_t column) const { return offsets_[column]; }
  [[nodiscard]] std::span<const double> of(std::size_t column) const { return share_of(column, knots_); }
  /// A column's part of another array that has a value for each knot.
  [[nodiscard]] std::span<const double> share_of(std::size_t column, std::span<const double> all) const {
    return all.subspan(offsets_[column], offsets_[column + 1] - offsets_[column]);
  }

 private:
  std::span<const double> knots_;
  std::vector<std::size_t> offsets_;
};

/// Refuses the field `name` unless `knots`, which start at its element `first`, ascend and are not NaN.
void expect_ascending(Fields& fields, std::string_view name, std::size_t first,
                      std::span<const double> knots);

/// A number of knots for each cell of a column.
using KnotCounts = std::array<std::size_t, max_column_rows>;

/// For each cell, how many of the ascending `knots` are at most its value. That is 0 for NaN.
[[nodiscard]] KnotCounts count_at_most(std::span<const double> knots, std::span<const double> cells);

/// The broken line through the points (`knots`, `values`) at `x`, which `count` knots are at most. It is
/// level beyond the ends. The operations are in the order of NumPy's `interp`, and so give the same bits.
[[nodiscard]] inline double interpolate(std::span<const double> knots, std::span<const double> values,
                                        std::size_t count, double x) {
  if (count == 0) return values.front();
  const std::size_t left = count - 1;
  if (count == knots.size() || knots[left] == x) return values[left];
  const double slope = (values[count] - values[left]) / (knots[count] - knots[left]);
  return (slope * (x - knots[left])) + values[left];
}

/// Throws InvalidCell for a value that is not between a column's outer knots.
[[noreturn]] void refuse_outside(double value, double low, double high, std::size_t row, std::size_t column);

}  // namespace modelkeep::mapping
