#pragma once

#include <cstddef>
#include <limits>
#include <variant>

#include "core/lazy.h"
#include "kernels/kd_tree.h"
#include "kernels/sparse_points.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// A way to measure the distance between two rows. The default is Euclidean.
///
/// Searches compare "sums" rather than distances: the sum of |difference|^power over the features, before its
/// root is taken. Sums have the same order as distances and cost less.
struct Metric {
  Metric() = default;
  /// Reads the fields `metric` and `power`.
  Metric(Fields& fields, bool fitted);
  /// Validates the fields that the constructor reads, for an unfitted model.
  static void check_settings(Fields& fields) { [[maybe_unused]] const Metric checked(fields, false); }

  /// These two convert between a sum and a distance.
  [[nodiscard]] double distance(double sum) const { return cosine ? sum / 2 : norm.root(sum); }
  [[nodiscard]] double sum(double distance) const { return cosine ? distance * 2 : norm.raise(distance); }

  kernels::Norm norm;
  bool cosine = false;
};

/// Finds a model's stored points that are nearest to input rows. It builds a k-d tree where that is faster
/// and otherwise scans all the points; both give the same answers. The points must outlive this.
class PointIndex {
 public:
  PointIndex(StoredMatrix points, const Metric& metric) : points_(points), metric_(metric) {}

  [[nodiscard]] const StoredMatrix& points() const { return points_; }
  [[nodiscard]] const Metric& metric() const { return metric_; }
  [[nodiscard]] bool wants_tree() const;
  /// The plan for `rows`, which stay sparse if that is faster.
  [[nodiscard]] BlockPlan plan(std::size_t k, const Block& rows) const;
  /// The points as sparse rows are compared with them.
  [[nodiscard]] const kernels::SparsePoints& sparse_points() const;

  /// Returns `k` neighbours for each row, nearest first, from the points whose sum is at most `limit`. If
  /// there are too few such points, the remaining entries have the index `Neighbor::none`.
  [[nodiscard]] Scratch<kernels::Neighbor> nearest(
      const RowBlock& block, std::size_t k, double limit = std::numeric_limits<double>::infinity()) const;

 private:
  using Searcher = std::variant<kernels::Points, kernels::KdTree>;
  /// Calls `make` with the points as they are searched, which for the cosine metric are unit vectors.
  template <class Make>
  [[nodiscard]] auto from_searched_points(const Make& make) const;

  StoredMatrix points_;
  Metric metric_;
  Lazy<Searcher> searcher_;
  Lazy<kernels::SparsePoints> sparse_points_;
};

}  // namespace modelkeep
