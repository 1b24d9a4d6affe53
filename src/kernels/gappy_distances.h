#pragma once

#include <cstddef>
#include <span>

#include "kernels/distances.h"

// Distances between a row and stored points when either may have gaps, which are NaN. They are computed on
// the calling thread. An array with a value for each point is padded to a whole number of panels.
namespace modelkeep::kernels {

[[nodiscard]] inline std::size_t padded_count(const Points& points) {
  return (points.columns() + Points::panel_width - 1) / Points::panel_width * Points::panel_width;
}

/// For each point, the mean of the squared differences in those of `features` that the point has, or NaN if
/// it has none of them. The row must have them all.
void mean_squares(const double* row, std::span<const std::size_t> features, const Points& points,
                  double* out);

/// Fills `nearest` with the points of the least `distances` among those that have `feature`, nearest first.
/// A point whose distance is NaN does not count. If too few do, the last slots have the index `none`.
void nearest_with_feature(const double* distances, const Points& points, std::size_t feature,
                          std::span<Neighbor> nearest);

}  // namespace modelkeep::kernels
