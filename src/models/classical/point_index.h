#pragma once

#include <cstddef>
#include <limits>
#include <variant>

#include "core/lazy.h"
#include "kernels/kd_tree.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// Euclidean, or as the fields `metric` and `power` say.
struct Metric {
  Metric() = default;
  Metric(Fields& fields, bool fitted);

  /// The distance for a Neighbor's sum, and the reverse.
  [[nodiscard]] double distance(double sum) const { return cosine ? sum / 2 : norm.root(sum); }
  [[nodiscard]] double sum(double distance) const { return cosine ? distance * 2 : norm.raise(distance); }

  kernels::Norm norm;
  bool cosine = false;
};

/// Finds the nearest of some points, which outlive this. Whether by a scan or a tree changes no answer.
class PointIndex {
 public:
  PointIndex(StoredMatrix points, const Metric& metric) : points_(points), metric_(metric) {}

  [[nodiscard]] const StoredMatrix& points() const { return points_; }
  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] BlockPlan plan(std::size_t k) const;

  /// [rows, k], nearest first, among the points whose sum is at most `limit`.
  [[nodiscard]] Scratch<kernels::Neighbor> nearest(
      const RowBlock& block, std::size_t k, double limit = std::numeric_limits<double>::infinity()) const;

 private:
  using Searcher = std::variant<kernels::Points, kernels::KdTree>;
  [[nodiscard]] bool wants_tree() const;
  [[nodiscard]] Searcher build() const;

  StoredMatrix points_;
  Metric metric_;
  Lazy<Searcher> searcher_;
};

}  // namespace modelkeep
