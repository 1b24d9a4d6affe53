#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/distances.h"
#include "kernels/sparse_rows.h"

namespace modelkeep::kernels {

/// A model's stored points, arranged for distances to wide sparse rows. Immutable and safe to share.
///
/// A sum has the same bits as that of distances.h for the row with its zeros spelled out, because it leaves
/// out only the features where the row and the point are both zero. That still visits every value of the
/// point, so a Euclidean search first estimates all the sums from dot products, which visit only the row's
/// features. It then works out exactly those that the estimates cannot rule out.
class SparsePoints {
 public:
  /// `values` is a row-major matrix of finite numbers, and is copied.
  SparsePoints(const double* values, std::size_t count, std::size_t features);

  /// Writes the sum for each row and point, as a row-major [rows, points] matrix.
  void distance_sums(const ListedRows& rows, Norm norm, double* out) const;

  /// As `scan_nearest` in distances.h.
  void nearest(const ListedRows& rows, Norm norm, std::size_t k, double limit, Neighbor* out) const;

  /// Writes an estimate of the Euclidean sum for one of the rows and each point. Returns how far from the
  /// exact sum any of them may be, which is infinite if they may have overflowed.
  double estimate_sums(const ListedRows& rows, std::size_t row, double* out) const;

  /// A few consecutive points, one for each SIMD lane, with only the features where any of them is not zero.
  struct Panel {
    static constexpr std::size_t width = Points::panel_width;

    std::vector<std::uint32_t> features;
    /// `width` values for each of the features.
    std::vector<double> values;
  };

 private:
  void index_by_feature();

  std::size_t count_;
  std::size_t features_;
  std::vector<Panel> panels_;
  /// Each point's squared length, and the largest of those.
  std::vector<double> squares_;
  double largest_square_ = 0;
  /// The values that are not zero and their points, sorted by feature. `starts_` says where each feature's
  /// are.
  std::vector<std::size_t> starts_;
  std::vector<std::size_t> owners_;
  std::vector<double> entries_;
};

}  // namespace modelkeep::kernels
