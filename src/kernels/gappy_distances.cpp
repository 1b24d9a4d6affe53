#include "kernels/gappy_distances.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gappy_distances.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/distance_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {

void mean_squares_of_panels(const double* row, std::span<const std::size_t> features, const Points& points,
                            double* out) {
  constexpr std::size_t panel_width = Points::panel_width;
  constexpr std::size_t vectors = panel_width / double_lanes;
  const Doubles d;
  const DoubleVector one = hn::Set(d, 1);
  for (std::size_t first = 0; first < points.columns(); first += panel_width) {
    const double* const panel = points.panels() + (first * points.depth());
    DoubleVector sums[vectors];
    DoubleVector counts[vectors];
#pragma GCC unroll 8
    for (std::size_t j = 0; j < vectors; ++j) sums[j] = counts[j] = hn::Zero(d);
    for (const std::size_t feature : features) {
      const DoubleVector value = hn::Set(d, row[feature]);
#pragma GCC unroll 8
      for (std::size_t j = 0; j < vectors; ++j) {
        const DoubleVector coordinate = hn::Load(d, panel + (feature * panel_width) + (j * double_lanes));
        const auto is_known = hn::Eq(coordinate, coordinate);
        // The square is rounded before it is added, so that every instruction set finds the same ties.
        sums[j] = AddRoundedSquare()(sums[j], hn::IfThenElseZero(is_known, hn::Sub(value, coordinate)));
        counts[j] = hn::Add(counts[j], hn::IfThenElseZero(is_known, one));
      }
    }
#pragma GCC unroll 8
    for (std::size_t j = 0; j < vectors; ++j)
      hn::StoreU(hn::Div(sums[j], counts[j]), d, out + first + (j * double_lanes));
  }
}

void scan_donors(const double* distances, const Points& points, std::size_t feature,
                 std::span<Neighbor> nearest) {
  constexpr std::size_t panel_width = Points::panel_width;
  const Doubles d;
  NeighborHeap heap(nearest);
  heap.reset(std::numeric_limits<double>::infinity());
  for (std::size_t first = 0; first < points.columns(); first += double_lanes) {
    const std::size_t lane = first % panel_width;
    const DoubleVector values =
        hn::Load(d, points.panels() + ((first - lane) * points.depth()) + (feature * panel_width) + lane);
    // A value less itself is 0, or NaN for a point that lacks the feature.
    const DoubleVector offered = hn::Add(hn::LoadU(d, distances + first), hn::Sub(values, values));
    offer_lanes(offered, first, points.columns(), [](std::size_t point) { return point; }, heap);
  }
  heap.finish();
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(mean_squares_of_panels);
HWY_EXPORT(scan_donors);

void mean_squares(const double* row, std::span<const std::size_t> features, const Points& points,
                  double* out) {
  HWY_DYNAMIC_DISPATCH(mean_squares_of_panels)(row, features, points, out);
}

void nearest_with_feature(const double* distances, const Points& points, std::size_t feature,
                          std::span<Neighbor> nearest) {
  HWY_DYNAMIC_DISPATCH(scan_donors)(distances, points, feature, nearest);
}

}  // namespace modelkeep::kernels
#endif
