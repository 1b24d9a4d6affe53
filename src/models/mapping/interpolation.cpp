#include <cstdint>
#include <limits>

#include "models/classical/learned.h"
#include "models/mapping/knots.h"

namespace modelkeep::mapping {
namespace {

/// Maps each column by a broken line through points of its own.
class Interpolation final : public Mapping {
 public:
  explicit Interpolation(Fields& fields)
      : Mapping(fields),
        knots_(fields, 1),
        values_(finite_vector(fields, "values", knots_.size())),
        outside_(static_cast<Outside>(fields.choice("outside", {"level", "missing", "error"}, 0))),
        dtype_(fields.flag("float32", false) ? DType::f32 : DType::f64) {
    describe(fields, one_for_each(knots_.columns(), false));
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes(dtype_);
    const std::size_t width = knots_.columns();
    return map_rows(rows, column_plan(width, 32, {}), width, [this](const RowBlock& block, double* out) {
      map_columns(block, out, [&](std::size_t column, std::span<double> cells) {
        map_cells(column, cells, block.first);
      });
    });
  }

 private:
  enum class Outside : std::uint8_t { level, missing, error };

  void map_cells(std::size_t column, std::span<double> cells, std::size_t first_row) const {
    const std::span knots = knots_.of(column);
    const std::span values = knots_.share_of(column, values_);
    round_all(cells, dtype_);
    const KnotCounts counts = count_at_most(knots, cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const double x = cells[i];
      if (outside_ == Outside::level || (x >= knots.front() && x <= knots.back())) {
        cells[i] = interpolate(knots, values, counts[i], x);
      } else if (outside_ == Outside::missing) {
        cells[i] = std::numeric_limits<double>::quiet_NaN();
      } else {
        refuse_outside(x, knots.front(), knots.back(), first_row + i, column);
      }
    }
    round_all(cells, dtype_);
  }

  KnotTable knots_;
  std::span<const double> values_;
  Outside outside_;
  DType dtype_;
};

}  // namespace

std::unique_ptr<Predictor> open_interpolation(Fields& fields) { return open_as<Interpolation>(fields); }

}  // namespace modelkeep::mapping
