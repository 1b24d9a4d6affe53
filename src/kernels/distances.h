#pragma once

#include <cstddef>

#include "kernels/dense.h"
#include "kernels/neighbor_heap.h"

// Distances between rows and stored points, on the calling thread. Each is one sum of differences
// over ascending features, so it does not cancel and does not depend on the other rows of a call.
namespace modelkeep::kernels {

/// A p-norm. Searches rank by its sum (of squares, say), and take the root only of what they keep.
struct Norm {
  double power = 2;  ///< At least 1; infinity gives the largest difference.

  [[nodiscard]] double root(double sum) const;
  [[nodiscard]] double raise(double distance) const;
};

/// Points are the columns of a packed matrix.
using Points = PackedMatrix<double>;

/// out[i * out_stride + j] = the sum for row i and point j.
void distance_sums(const StridedRows<double>& rows, const Points& points, Norm norm, double* out,
                   std::size_t out_stride);

/// Writes the `k` nearest points of each row, nearest first, looking at every point.
/// Only points whose sum is at most `limit` count.
void scan_nearest(const StridedRows<double>& rows, const Points& points, Norm norm, std::size_t k,
                  double limit, Neighbor* out);

}  // namespace modelkeep::kernels
