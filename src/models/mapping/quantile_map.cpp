// A quantile map gives each cell's rank among the values that its column had in training, from 0 to 1, and
// can then spread the ranks as a normal distribution. It follows scikit-learn's arithmetic operation by
// operation, because training data often repeats a value, and a tree's threshold can then equal its rank.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "models/classical/learned.h"
#include "models/mapping/knots.h"
#include "models/mapping/normal_quantile.h"

namespace modelkeep::mapping {
namespace {

class QuantileMap final : public Mapping {
 public:
  explicit QuantileMap(Fields& fields)
      : Mapping(fields),
        ranks_(finite_vector(fields, "ranks")),
        is_normal_(fields.choice("distribution", {"uniform", "normal"}, 0) == 1) {
    expect_ascending(fields, "ranks", 0, ranks_);
    if (ranks_.front() < 0 || ranks_.back() > 1) fields.refuse("ranks", "numbers from 0 to 1");
    const Tensor& quantiles = fields.tensor("quantiles", DType::f64, {any_extent, ranks_.size()});
    quantiles_ = quantiles.values<double>();
    width_ = quantiles.shape()[0];
    if (width_ == 0) fields.refuse("quantiles", "at least one column");
    for (std::size_t column = 0; column < width_; ++column) check_column(fields, column);
    describe(fields, one_for_each(width_, true));
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const DType dtype = working_dtype(context.types);
    const bool is_sparse = context.types.is_sparse();
    context.types = context.types.as_array(dtype);
    const BlockPlan plan = column_plan(width_, 64, {.missing = true});
    return map_rows(rows, plan, width_, [&](const RowBlock& block, double* out) {
      map_columns(block, out, [&](std::size_t column, std::span<double> cells) {
        const std::span quantiles = quantiles_of(column);
        if (std::isnan(quantiles.front())) {
          std::ranges::fill(cells, quantiles.front());
        } else if (method == Method::transform) {
          to_ranks(quantiles, cells, dtype);
        } else {
          from_ranks(quantiles, cells);
        }
        round_all(cells, dtype);
      });
      // In a sparse matrix, only the stored entries are mapped.
      for (std::size_t i = 0; is_sparse && i < block.count * width_; ++i)
        out[i] = is_absent_entry(block.values[i]) ? 0 : as_stored_entry(out[i]);
    });
  }

 private:
  /// With a normal distribution, a value this near an end counts as that end, and a rank stays this far from
  /// 0 and 1, where it would become infinite.
  static constexpr double margin = 1e-7;

  [[nodiscard]] std::span<const double> quantiles_of(std::size_t column) const {
    return quantiles_.subspan(column * ranks_.size(), ranks_.size());
  }

  /// A column that was empty in training has only NaN.
  void check_column(Fields& fields, std::size_t column) const {
    const std::span quantiles = quantiles_of(column);
    if (std::ranges::all_of(quantiles, [](double value) { return std::isnan(value); })) return;
    expect_ascending(fields, "quantiles", column * ranks_.size(), quantiles);
    if (!std::isfinite(quantiles.back() - quantiles.front())) fields.refuse("quantiles", "finite numbers");
  }

  /// Whether `x` counts as the lower or the upper end of a range.
  [[nodiscard]] bool is_low_end(double x, double end, DType dtype) const {
    return is_normal_ ? rounded(x - rounded(margin, dtype), dtype) < end : x == end;
  }
  [[nodiscard]] bool is_high_end(double x, double end, DType dtype) const {
    return is_normal_ ? rounded(x + rounded(margin, dtype), dtype) > end : x == end;
  }

  /// The mean of the ranks that are found from below and from above. They differ at a repeated quantile.
  [[nodiscard]] double rank_of(std::span<const double> quantiles, std::size_t count, double x) const {
    if (count == 0) return ranks_.front();
    const std::size_t left = count - 1;
    if (quantiles[left] == x) {
      const auto first = std::ranges::lower_bound(quantiles.first(count), x) - quantiles.begin();
      return (ranks_[left] + ranks_[static_cast<std::size_t>(first)]) / 2;
    }
    if (count == quantiles.size()) return ranks_.back();
    const double slope = (ranks_[count] - ranks_[left]) / (quantiles[count] - quantiles[left]);
    const double from_below = (slope * (x - quantiles[left])) + ranks_[left];
    const double from_above = ranks_[count] - (slope * (quantiles[count] - x));
    return (from_below + from_above) / 2;
  }

  void to_ranks(std::span<const double> quantiles, std::span<double> cells, DType dtype) const {
    const KnotCounts counts = count_at_most(quantiles, cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const double x = cells[i];
      if (is_low_end(x, quantiles.front(), dtype)) {
        cells[i] = 0;
      } else if (is_high_end(x, quantiles.back(), dtype)) {
        cells[i] = 1;
      } else if (!std::isnan(x)) {
        cells[i] = rank_of(quantiles, counts[i], x);
      }
    }
    if (!is_normal_) return;
    constexpr double least = margin - std::numeric_limits<double>::epsilon();
    round_all(cells, dtype);
    for (double& rank : cells) rank = normal_quantile(std::clamp(rank, least, 1 - least));
  }

  void from_ranks(std::span<const double> quantiles, std::span<double> cells) const {
    if (is_normal_) {
      for (double& cell : cells) cell = std::erfc(-cell / std::numbers::sqrt2) / 2;
    }
    const KnotCounts counts = count_at_most(ranks_, cells);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const double rank = cells[i];
      if (is_low_end(rank, 0, DType::f64)) {
        cells[i] = quantiles.front();
      } else if (is_high_end(rank, 1, DType::f64)) {
        cells[i] = quantiles.back();
      } else if (!std::isnan(rank)) {
        cells[i] = interpolate(ranks_, quantiles, counts[i], rank);
      }
    }
  }

  std::span<const double> ranks_;
  bool is_normal_;
  std::span<const double> quantiles_;
  std::size_t width_ = 0;
};

}  // namespace

std::unique_ptr<Predictor> open_quantile_map(Fields& fields) { return open_as<QuantileMap>(fields); }

}  // namespace modelkeep::mapping
