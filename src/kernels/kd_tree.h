#pragma once

#include <cstddef>
#include <vector>

#include "kernels/distances.h"

namespace modelkeep::kernels {

/// An index for points with few features. It finds exactly what scan_nearest finds, ties included.
/// Immutable and safe to share between threads.
struct KdTree {
  static constexpr std::size_t max_features = 8;
  static constexpr std::size_t leaf_size = 32;

  /// How the leaves [begin, end) divide in two. It is stored in `splits` at the middle of that range.
  struct Split {
    std::size_t feature = 0;
    double left_max = 0;   ///< The largest value of the feature in the first half.
    double right_min = 0;  ///< Its smallest value in the second half.
  };

  /// Copies the row-major, finite `values`. There must be a point, and at most `max_features` features.
  KdTree(const double* values, std::size_t count, std::size_t features);

  /// Takes the same arguments as scan_nearest.
  void nearest(const StridedRows<double>& rows, Norm norm, std::size_t k, double limit, Neighbor* out) const;

  std::vector<Split> splits;         ///< One for each leaf; the first is unused.
  std::vector<std::size_t> indices;  ///< Where each of `points` was in `values`.
  Points points;                     ///< In the order of the leaves.
};

}  // namespace modelkeep::kernels
