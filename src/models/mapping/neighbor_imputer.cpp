// Fills each gap in a row with the mean of that column over the nearest training rows that have it, which
// are called its donors. Two rows are compared in the columns that both have.

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/lazy.h"
#include "kernels/gappy_distances.h"
#include "models/classical/learned.h"
#include "models/mapping/mapping.h"

namespace modelkeep::mapping {
namespace {

class NeighborImputer final : public Mapping {
 public:
  explicit NeighborImputer(Fields& fields)
      : Mapping(fields),
        fill_(finite_vector(fields, "fill")),
        by_distance_(fields.choice("weights", {"uniform", "distance"}, 0) == 1),
        has_donors_(fill_.size()) {
    const Tensor& points = fields.tensor("points", DType::f64, {any_extent, fill_.size()});
    points_ = {points.values<double>().data(), points.shape()[0], fill_.size()};
    if (points_.rows == 0) fields.refuse("points", "at least one row");
    neighbors_ = std::min(fields.count("neighbors", 1), points_.rows);
    for (std::size_t row = 0; row < points_.rows; ++row) {
      for (std::size_t column = 0; column < fill_.size(); ++column) {
        const double value = points_.row(row)[column];
        if (std::isinf(value))
          refuse_element(fields, "points", (row * fill_.size()) + column, "a finite number or NaN");
        if (!std::isnan(value)) has_donors_[column] = true;
      }
    }
    describe(fields, one_for_each(fill_.size(), false));
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const DType dtype = working_dtype(context.types);
    context.types = CellTypes(dtype);
    const BlockPlan plan{.work = points_.size(), .accepted = {.missing = true}};
    return map_rows(rows, plan, fill_.size(), [&](const RowBlock& block, double* out) {
      const std::span results(out, block.count * fill_.size());
      std::copy_n(block.values, results.size(), out);
      if (!block.has_missing) return;
      fill_gaps(block, out);
      block.require_finite(out, fill_.size());
      round_all(results, dtype);
    });
  }

 private:
  void fill_gaps(const RowBlock& block, double* out) const {
    const kernels::Points& packed = packed_.get(
        [this] { return kernels::Points::from_transposed(points_.values, points_.rows, points_.columns); });
    const Scratch<double> distances(kernels::padded_count(packed));
    std::vector<kernels::Neighbor> donors(neighbors_);
    std::vector<std::size_t> known;
    std::vector<std::size_t> gaps;
    for (double* row = out; row != out + (block.count * fill_.size()); row += fill_.size()) {
      known.clear();
      gaps.clear();
      for (std::size_t column = 0; column < fill_.size(); ++column) {
        if (has_donors_[column]) (std::isnan(row[column]) ? gaps : known).push_back(column);
        if (std::isnan(row[column])) row[column] = fill_[column];
      }
      if (gaps.empty()) continue;
      kernels::mean_squares(row, known, packed, distances.data());
      for (const std::size_t gap : gaps) {
        kernels::nearest_with_feature(distances.data(), packed, gap, donors);
        if (donors.front().index != kernels::Neighbor::none) row[gap] = mean_of(donors, gap);
      }
    }
  }

  /// By distance, donors that equal the row take all the weight.
  [[nodiscard]] double mean_of(std::span<const kernels::Neighbor> donors, std::size_t column) const {
    const bool has_equals = by_distance_ && donors.front().sum == 0;
    double sum = 0;
    double weights = 0;
    for (const kernels::Neighbor& donor : donors) {
      if (donor.index == kernels::Neighbor::none || (has_equals && donor.sum > 0)) break;
      const double weight = by_distance_ && !has_equals ? 1 / std::sqrt(donor.sum) : 1;
      sum += weight * points_.row(donor.index)[column];
      weights += weight;
    }
    return sum / weights;
  }

  /// What a gap gets if it has no donor.
  std::span<const double> fill_;
  bool by_distance_;
  /// For each column, whether any training row has it.
  std::vector<bool> has_donors_;
  StoredMatrix points_;
  std::size_t neighbors_ = 0;
  Lazy<kernels::Points> packed_;
};

}  // namespace

std::unique_ptr<Predictor> open_neighbor_imputer(Fields& fields) { return open_as<NeighborImputer>(fields); }

}  // namespace modelkeep::mapping
