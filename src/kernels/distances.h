#pragma once

#include <cstddef>

#include "kernels/dense.h"
#include "kernels/neighbor_heap.h"

// Distances between input rows and a model's stored points, computed on the calling thread. Each is summed
// from the differences, feature by feature in order. The faster form |a|² + |b|² - 2 a·b is avoided, because
// it loses most of its digits for points that are close together. No result depends on the other rows.
namespace modelkeep::kernels {

/// A p-norm. Searches compare the "sum" of |difference|^power, and take the root only of those they keep.
struct Norm {
  double power = 2;  ///< At least 1; infinity gives the largest difference.

  [[nodiscard]] double root(double sum) const;        ///< From a sum to a distance.
  [[nodiscard]] double raise(double distance) const;  ///< From a distance to a sum.
};

/// The stored points, as the columns of a packed matrix. Its `depth()` is the number of features.
using Points = PackedMatrix<double>;

/// out[i * out_stride + j] = the sum for row i and point j.
void distance_sums(const StridedRows<double>& rows, const Points& points, Norm norm, double* out,
                   std::size_t out_stride);

/// Writes the `k` nearest points of each row, nearest first, looking at every point.
/// Only points whose sum is at most `limit` count.
void scan_nearest(const StridedRows<double>& rows, const Points& points, Norm norm, std::size_t k,
                  double limit, Neighbor* out);

}  // namespace modelkeep::kernels
