// Compares every input row with every stored point. `visit_pairs` covers the pairs with tiles (see
// distance_tile-inl.h) and hands each tile's sums to a "sink", which either stores them all or keeps the
// nearest. The search for the single nearest of a few points, as in k-means, has its own path at the end.

#include "kernels/distances.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/distances.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/distance_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

constexpr std::size_t tile_height = 4;
constexpr std::size_t tile_width = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr std::size_t tile_points = tile_width * double_lanes;
// Points are taken in chunks that stay in the first-level cache while every row passes.
constexpr std::size_t chunk_values = 3072;

template <std::size_t Height, std::size_t Width, class Add, class Sink>
HWY_INLINE void visit_tile(const double* const* rows, std::size_t row, const Points& points,
                           std::size_t first, Add add, const Sink& sink) {
  DoubleVector sums[Height][Width];
  distance_tile(rows, points, first, add, sums);
#pragma GCC unroll 8
  for (std::size_t i = 0; i < Height; ++i) sink(row + i, first, sums[i]);
}

/// Visits the tiles of `Height` rows and the points [begin, end): full ones first, then single vectors.
template <std::size_t Height, class Add, class Sink>
HWY_INLINE void visit_strip(const StridedRows<double>& rows, std::size_t row, const Points& points,
                            std::size_t begin, std::size_t end, Add add, const Sink& sink) {
  const double* values[Height];
  for (std::size_t i = 0; i < Height; ++i) values[i] = rows.values + (row + i) * rows.stride;
  for (; begin + tile_points <= end; begin += tile_points) {
    visit_tile<Height, tile_width>(values, row, points, begin, add, sink);
  }
  for (; begin < end; begin += double_lanes) {
    visit_tile<Height, 1>(values, row, points, begin, add, sink);
  }
}

/// Hands `sink` the sums of every row and point, a few vectors of one row at a time.
template <class Sink>
void visit_pairs(const StridedRows<double>& rows, const Points& points, Norm norm, const Sink& sink) {
  const std::size_t chunk = hwy::RoundUpTo(chunk_values / (points.depth() + 1) + 1, tile_points);
  with_norm(norm, points.depth(), [&](auto add) HWY_ATTR {
    for (std::size_t begin = 0; begin < points.columns(); begin += chunk) {
      const std::size_t end = std::min(points.columns(), begin + chunk);
      std::size_t row = 0;
      for (; row + tile_height <= rows.count; row += tile_height) {
        visit_strip<tile_height>(rows, row, points, begin, end, add, sink);
      }
      for (; row < rows.count; ++row) visit_strip<1>(rows, row, points, begin, end, add, sink);
    }
  });
}

/// A sink that writes every sum to a matrix of `count` columns.
struct StoreSums {
  double* out;
  std::size_t stride;
  std::size_t count;

  template <std::size_t Width>
  HWY_INLINE void operator()(std::size_t row, std::size_t first, const DoubleVector (&sums)[Width]) const {
    double* const to = out + row * stride + first;
    if (Width == 1 && first + double_lanes > count) {
      return store_first(sums[0], Doubles(), to, count - first);
    }
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Width; ++j) hn::StoreU(sums[j], Doubles(), to + j * double_lanes);
  }
};

/// A sink that keeps a heap of the `k` nearest points for each row.
struct KeepNearest {
  Neighbor* out;
  std::size_t k;
  std::size_t count;

  template <std::size_t Width>
  HWY_INLINE void operator()(std::size_t row, std::size_t first, const DoubleVector (&sums)[Width]) const {
    const Doubles d;
    DoubleVector least = sums[0];
#pragma GCC unroll 8
    for (std::size_t j = 1; j < Width; ++j) least = hn::Min(least, sums[j]);
    // Most points are farther than the farthest that is kept, which one comparison shows for the whole tile.
    if (HWY_LIKELY(hn::AllFalse(d, hn::Le(least, hn::Set(d, out[row * k].sum))))) return;
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Width; ++j) offer(row, first + j * double_lanes, sums[j]);
  }

  HWY_NOINLINE void offer(std::size_t row, std::size_t first, DoubleVector sums) const {
    offer_lanes(sums, first, count, std::identity(), NeighborHeap({out + row * k, k}));
  }
};

}  // namespace

void store_sums(const StridedRows<double>& rows, const Points& points, Norm norm, double* out,
                std::size_t out_stride) {
  visit_pairs(rows, points, norm, StoreSums{out, out_stride, points.columns()});
}

void keep_nearest(const StridedRows<double>& rows, const Points& points, Norm norm, std::size_t k,
                  double limit, Neighbor* out) {
  NeighborHeap({out, rows.count * k}).reset(limit);
  visit_pairs(rows, points, norm, KeepNearest{out, k, points.columns()});
  for (std::size_t row = 0; row < rows.count; ++row) NeighborHeap({out + row * k, k}).finish();
}

/// The first minimum of `count` values that are followed by padding up to a whole vector.
Neighbor first_minimum(const double* sums, std::size_t count) {
  const Doubles d;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  DoubleVector least = hn::Set(d, infinity);
  DoubleVector where = hn::Zero(d);
  DoubleVector index = hn::Iota(d, 0);
  for (std::size_t j = 0; j < count; j += double_lanes) {
    const DoubleVector values = hn::Load(d, sums + j);
    where = hn::IfThenElse(hn::Lt(values, least), index, where);
    least = hn::Min(least, values);
    index = hn::Add(index, hn::Set(d, double_lanes));
  }
  // On Highway's emulated target, the minimum of infinite lanes is finite.
  if (HWY_UNLIKELY(hn::AllTrue(d, hn::Eq(least, hn::Set(d, infinity))))) return {infinity, 0};
  const DoubleVector overall = hn::MinOfLanes(d, least);
  const DoubleVector first = hn::MinOfLanes(d, hn::IfThenElse(hn::Eq(least, overall), where, index));
  return {hn::GetLane(overall), static_cast<std::size_t>(static_cast<int>(hn::GetLane(first)))};
}

// Among few points the nearest so far changes often, so a heap's branches would be mispredicted. Up to
// this many, it is faster to store all the sums and then find their minimum with no branches.
constexpr std::size_t few_points = 512;

void nearest_of_few(const StridedRows<double>& rows, const Points& points, Norm norm, double limit,
                    Neighbor* out) {
  HWY_ALIGN double sums[tile_height * few_points];
  const std::size_t count = points.columns();
  const std::size_t stride = hwy::RoundUpTo(count, double_lanes);
  const std::size_t block = std::min(rows.count, few_points / stride * tile_height);
  // Pad each row of sums with infinity. Storing the real sums leaves the lanes past the last point alone.
  for (std::size_t i = 0; i < block; ++i) {
    hn::Store(hn::Set(Doubles(), std::numeric_limits<double>::infinity()), Doubles(),
              sums + (i + 1) * stride - double_lanes);
  }
  for (std::size_t row = 0; row < rows.count; row += block) {
    const std::size_t height = std::min(block, rows.count - row);
    store_sums({rows.values + row * rows.stride, height, rows.stride}, points, norm, sums, stride);
    for (std::size_t i = 0; i < height; ++i) {
      const Neighbor nearest = first_minimum(sums + i * stride, count);
      out[row + i] = nearest.sum <= limit ? nearest : Neighbor{.sum = limit};
    }
  }
}

void find_nearest(const StridedRows<double>& rows, const Points& points, Norm norm, std::size_t k,
                  double limit, Neighbor* out) {
  if (k == 1 && points.columns() >= 1 && points.columns() <= few_points) {
    return nearest_of_few(rows, points, norm, limit, out);
  }
  keep_nearest(rows, points, norm, k, limit, out);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(store_sums);
HWY_EXPORT(find_nearest);

double Norm::root(double sum) const {
  if (power == 2) return std::sqrt(sum);
  return power == 1 || std::isinf(power) ? sum : std::pow(sum, 1 / power);
}

double Norm::raise(double distance) const {
  if (power == 2) return distance * distance;
  return power == 1 || std::isinf(power) ? distance : std::pow(distance, power);
}

void distance_sums(const StridedRows<double>& rows, const Points& points, Norm norm, double* out,
                   std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(store_sums)(rows, points, norm, out, out_stride);
}

void scan_nearest(const StridedRows<double>& rows, const Points& points, Norm norm, std::size_t k,
                  double limit, Neighbor* out) {
  HWY_DYNAMIC_DISPATCH(find_nearest)(rows, points, norm, k, limit, out);
}

}  // namespace modelkeep::kernels
#endif
