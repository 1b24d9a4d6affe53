#include "models/neighbors/local_outlier_factor.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <utility>

#include "core/buffer.h"
#include "models/classical/point_index.h"

namespace modelkeep {
namespace {

class LocalOutlierFactor final : public BlockPredictor {
 public:
  explicit LocalOutlierFactor(Fields& fields)
      : index_(finite_matrix(fields, "points"), Metric(fields, true)),
        k_(fields.count("neighbors", 1, index_.points().rows)),
        radii_(finite_vector(fields, "radii", index_.points().rows)),
        densities_(finite_vector(fields, "densities", index_.points().rows)),
        offset_(fields.number("offset", Range::finite())) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::decision_function, Method::score_samples},
            .input_width = index_.points().columns,
            .prediction = {DType::i64}};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    const double offset = method == Method::score_samples ? 0 : offset_;
    Tensor scores =
        map_rows(rows, index_.plan(k_, rows), std::nullopt, [&](const RowBlock& block, double* out) {
          const Scratch<kernels::Neighbor> found = index_.nearest(block, k_);
          for (std::size_t i = 0; i < block.count; ++i) {
            const std::span nearest(&found[i * k_], k_);
            if (std::isinf(nearest.back().sum)) block.refuse_overflow(i);
            out[i] = -factor(nearest) - offset;
          }
        });
    if (method != Method::predict) return scores;
    TensorBuffer<std::int64_t> labels(scores.shape());
    std::ranges::transform(scores.values<double>(), labels.data(), [](double x) { return x < 0 ? -1 : 1; });
    return std::move(labels).finish();
  }

 private:
  /// How many times denser the points are around a row's neighbours than around the row.
  [[nodiscard]] double factor(std::span<const kernels::Neighbor> nearest) const {
    // This keeps the density finite for a row among many copies of itself.
    constexpr double least_reach = 1e-10;
    double reach = 0;
    double density = 0;
    for (const kernels::Neighbor& neighbor : nearest) {
      reach += std::max(index_.metric().distance(neighbor.sum), radii_[neighbor.index]);
      density += densities_[neighbor.index];
    }
    const auto count = static_cast<double>(k_);
    return density / count * ((reach / count) + least_reach);
  }

  PointIndex index_;
  std::size_t k_;
  std::span<const double> radii_;
  std::span<const double> densities_;
  double offset_;
};

}  // namespace

std::unique_ptr<Predictor> open_local_outlier_factor(Fields& fields) {
  return open_as<LocalOutlierFactor>(fields);
}

}  // namespace modelkeep
