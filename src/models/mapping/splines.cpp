// B-splines are smooth bumps, each a polynomial between one knot and the next, that add up to 1 everywhere.
// This kind gives the height of each of a column's splines at a cell's value. At most `degree` + 1 of them
// are not zero there, and the Cox-de Boor recurrence builds those up from degree 0.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "models/classical/learned.h"
#include "models/mapping/functions.h"
#include "models/mapping/knots.h"

namespace modelkeep::mapping {
namespace {

class Splines final : public Mapping {
 public:
  explicit Splines(Fields& fields)
      : Mapping(fields),
        degree_(fields.count("degree", 0, max_degree)),
        knots_(finite_matrix(fields, "knots")),
        outside_(
            static_cast<Outside>(fields.choice("outside", {"continue", "error", "periodic", "lines"}, 0))),
        allows_missing_(fields.flag("allow_missing", false)) {
    if (knots_.columns < (2 * degree_) + 2) fields.refuse("knots", "at least 2 (degree + 1) for each column");
    for (std::size_t column = 0; column < knots_.rows; ++column)
      expect_ascending(fields, "knots", column * knots_.columns, knots_of(column));
    splines_ = knots_.columns - degree_ - 1 - (outside_ == Outside::periodic ? degree_ : 0);
    kept_ = fields.count("kept_count", 1, splines_, splines_);
    if (outside_ == Outside::lines) {
      ends_ = finite_matrix(fields, "ends", knots_.rows, 2);
      end_values_ = finite_tensor(fields, "end_values", {knots_.rows, 2, kept_}).values<double>();
      end_slopes_ = finite_tensor(fields, "end_slopes", {knots_.rows, 2, kept_}).values<double>();
    }
    describe(fields,
             {.methods = {Method::transform}, .input_width = knots_.rows, .transformed_width = width()});
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const DType joined = follows_dtypes() ? context.types.joined() : DType::f64;
    const DType dtype = is_narrow_float(joined) ? joined : DType::f64;
    context.types = CellTypes(dtype);
    BlockPlan plan = column_plan(knots_.rows, kept_ + (4 * degree_ * degree_), {.missing = allows_missing_});
    plan.scratch = 4 * width();
    return map_rows(rows, plan, width(), [&](const RowBlock& block, double* out) {
      const std::span results(out, block.count * width());
      std::ranges::fill(results, 0.0);
      const Scratch<double> levels((degree_ + 1) * block.count);
      for_each_column(block, [&](std::size_t column, std::span<double> cells) {
        expand({column, cells, block.first}, levels.data(), out + (column * kept_));
      });
      round_all(results, dtype);
    });
  }

 private:
  static constexpr std::size_t max_degree = 64;
  enum class Outside : std::uint8_t { continued, error, periodic, lines };

  struct ColumnCells {
    std::size_t column;
    std::span<double> cells;
    std::size_t first_row;
  };

  [[nodiscard]] std::size_t width() const { return knots_.rows * kept_; }
  [[nodiscard]] std::span<const double> knots_of(std::size_t column) const {
    return {knots_.row(column), knots_.columns};
  }

  /// Writes the splines of one column. `out` is the first row's first output for it, and holds zeros.
  void expand(const ColumnCells& given, double* heights, double* out) const {
    const std::span knots = knots_of(given.column);
    const std::span cells = given.cells;
    // The first and the last `degree` knots lie outside the range that the splines cover.
    const std::span inner = knots.subspan(degree_, knots.size() - (2 * degree_));
    const double low = outside_ == Outside::lines ? ends_.row(given.column)[0] : inner.front();
    const double high = outside_ == Outside::lines ? ends_.row(given.column)[1] : inner.back();
    if (outside_ == Outside::periodic) wrap(cells, low, high);
    const KnotCounts pieces = count_at_most(inner.subspan(1, inner.size() - 2), cells);
    find_heights(knots, pieces, cells, heights);
    for (std::size_t i = 0; i < cells.size(); ++i, out += width()) {
      const double x = cells[i];
      if (std::isnan(x)) continue;
      if ((x >= low && x <= high) || outside_ == Outside::continued || outside_ == Outside::periodic) {
        for (std::size_t j = 0; j <= degree_; ++j) {
          // Periodic splines that run off the end come in again at the start.
          const std::size_t spline = pieces[i] + j < splines_ ? pieces[i] + j : (pieces[i] + j) % splines_;
          if (spline < kept_) out[spline] += heights[(j * cells.size()) + i];
        }
      } else if (outside_ == Outside::lines) {
        follow_lines((2 * given.column) + (x > high ? 1 : 0), x, out);
      } else {
        refuse_outside(x, low, high, given.first_row + i, given.column);
      }
    }
  }

  static void wrap(std::span<double> cells, double low, double high) {
    for (double& x : cells) {
      if (!std::isnan(x)) x = high > low ? low + floored_remainder(x - low, high - low) : 0;
    }
  }

  /// heights[j * cells + i] is the height at cell i of spline number pieces[i] + j. Each step of the
  /// recurrence is taken for all the cells before the next, since one cell's divisions must wait for each
  /// other.
  void find_heights(std::span<const double> knots, const KnotCounts& pieces, std::span<const double> cells,
                    double* heights) const {
    const std::size_t count = cells.size();
    std::fill_n(heights, count, 1.0);
    for (std::size_t degree = 1; degree <= degree_; ++degree) {
      // A spline of the degree below gives a part of its height to each of two splines. The part that goes to
      // the right waits in the last row, which is also where the last such part belongs.
      double* const carried = heights + (degree * count);
      std::fill_n(carried, count, 0.0);
      for (std::size_t j = 0; j < degree; ++j) {
        double* const spline = heights + (j * count);
        const double* const rights = knots.data() + degree_ + j + 1;
        const double* const lefts = rights - degree;
        for (std::size_t i = 0; i < count; ++i) {
          const double left = lefts[pieces[i]];
          const double right = rights[pieces[i]];
          const double weight = right == left ? 0 : spline[i] / (right - left);
          spline[i] = carried[i] + (weight * (right - cells[i]));
          carried[i] = weight * (cells[i] - left);
        }
      }
    }
  }

  /// Beyond an end, each spline is a straight line. `end` counts the ends of all the columns.
  void follow_lines(std::size_t end, double x, double* out) const {
    const double distance = x - ends_.values[end];
    for (std::size_t j = 0; j < kept_; ++j)
      out[j] = end_values_[(end * kept_) + j] + (distance * end_slopes_[(end * kept_) + j]);
  }

  std::size_t degree_;
  /// A row for each column.
  StoredMatrix knots_;
  Outside outside_;
  bool allows_missing_;
  /// How many splines a column has, and how many of the first of them are given.
  std::size_t splines_ = 0;
  std::size_t kept_ = 0;
  StoredMatrix ends_;
  std::span<const double> end_values_;
  std::span<const double> end_slopes_;
};

}  // namespace

std::unique_ptr<Predictor> open_splines(Fields& fields) { return open_as<Splines>(fields); }

}  // namespace modelkeep::mapping
