// Fills the gaps in a row from the row's other cells. Each gap starts with a fixed guess. A list of linear
// regressions then runs in order, and each replaces the guess for its own column, if that is a gap.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "kernels/row_math.h"
#include "models/classical/learned.h"
#include "models/mapping/mapping.h"

namespace modelkeep::mapping {
namespace {

class RegressionImputer final : public Mapping {
 public:
  explicit RegressionImputer(Fields& fields)
      : Mapping(fields),
        fill_(finite_vector(fields, "fill")),
        weights_(finite_matrix(fields, "coefficients", any_extent, fill_.size())),
        intercepts_(finite_vector(fields, "intercepts", weights_.rows)),
        columns_(fields.tensor("columns", DType::i64, {weights_.rows}).values<std::int64_t>()),
        limits_(fields.tensor("limits", DType::f64, {fill_.size(), 2}).values<double>()) {
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i] < 0 || std::cmp_greater_equal(columns_[i], fill_.size()))
        refuse_element(fields, "columns", i, "the position of a column");
    }
    for (std::size_t i = 1; i < limits_.size(); i += 2) {
      if (!(limits_[i] >= limits_[i - 1])) refuse_element(fields, "limits", i, "at least the lower limit");
    }
    describe(fields, one_for_each(fill_.size(), false));
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const DType dtype = working_dtype(context.types);
    context.types = CellTypes(dtype);
    const std::size_t width = fill_.size();
    const BlockPlan plan{.work = weights_.size(), .accepted = {.missing = true}};
    return map_rows(rows, plan, width, [&](const RowBlock& block, double* out) {
      std::copy_n(block.values, block.count * width, out);
      if (!block.has_missing) return;
      for (std::size_t i = 0; i < block.count * width; i += width) {
        for (std::size_t column = 0; column < width; ++column) {
          if (std::isnan(out[i + column])) out[i + column] = rounded(fill_[column], dtype);
        }
      }
      regress(block, dtype, out);
      block.require_finite(out, width);
    });
  }

 private:
  void regress(const RowBlock& block, DType dtype, double* out) const {
    const std::size_t width = fill_.size();
    // The rows that have a gap in each column.
    std::vector<std::vector<double*>> gappy(width);
    for (std::size_t row = 0; row < block.count; ++row) {
      for (std::size_t column = 0; column < width; ++column) {
        if (std::isnan(block.at(row, column))) gappy[column].push_back(out + (row * width));
      }
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      const auto column = static_cast<std::size_t>(columns_[i]);
      for (double* const row : gappy[column]) {
        double value = 0;
        kernels::dot_rows({row, 1, width}, weights_.row(i), width, intercepts_[i], &value, 1);
        row[column] = rounded(std::clamp(value, limits_[2 * column], limits_[(2 * column) + 1]), dtype);
      }
    }
  }

  std::span<const double> fill_;
  /// These three have an entry for each regression.
  StoredMatrix weights_;
  std::span<const double> intercepts_;
  std::span<const std::int64_t> columns_;
  std::span<const double> limits_;
};

}  // namespace

std::unique_ptr<Predictor> open_regression_imputer(Fields& fields) {
  return open_as<RegressionImputer>(fields);
}

}  // namespace modelkeep::mapping
