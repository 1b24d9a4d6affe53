// The inner loop of every distance, shared by the full scan and the kd-tree so that both give the same bits.
// It works on a tile: a few input rows against a few SIMD vectors of points, with one point in each lane. The
// tile's sums stay in registers while the loop goes through the features.
//
// Highway includes this header again for each instruction set, and flips HWY_TARGET_TOGGLE each time. The
// guard below flips with it, where `#pragma once` would let only the first one through.
#if defined(MODELKEEP_KERNELS_DISTANCE_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MODELKEEP_KERNELS_DISTANCE_TILE_INL_H
#undef MODELKEEP_KERNELS_DISTANCE_TILE_INL_H
#else
#define MODELKEEP_KERNELS_DISTANCE_TILE_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>

#include "kernels/distances.h"
#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {

using Doubles = hn::CappedTag<double, Points::panel_width>;
using DoubleVector = hn::Vec<Doubles>;
constexpr std::size_t double_lanes = hn::MaxLanes(Doubles());

// Each norm is a function that adds one feature's difference to a running sum.

struct AddFusedSquare {
  HWY_INLINE DoubleVector operator()(DoubleVector sum, DoubleVector difference) const {
    return hn::MulAdd(difference, difference, sum);
  }
};

struct AddRoundedSquare {
  HWY_INLINE DoubleVector operator()(DoubleVector sum, DoubleVector difference) const {
    return hn::Add(sum, hn::Mul(difference, difference));
  }
};

struct AddMagnitude {
  HWY_INLINE DoubleVector operator()(DoubleVector sum, DoubleVector difference) const {
    return hn::Add(sum, hn::Abs(difference));
  }
};

struct KeepLargest {
  HWY_INLINE DoubleVector operator()(DoubleVector sum, DoubleVector difference) const {
    return hn::Max(sum, hn::Abs(difference));
  }
};

struct AddPower {
  double power;

  HWY_NOINLINE DoubleVector operator()(DoubleVector sum, DoubleVector difference) const {
    const DoubleVector magnitude = hn::Abs(difference);
    if (power <= 64 && power == std::trunc(power)) {
      return hn::Add(sum, whole_power(magnitude, static_cast<unsigned>(power)));
    }
    HWY_ALIGN double lanes[double_lanes];
    hn::Store(magnitude, Doubles(), lanes);
    for (double& lane : lanes) lane = std::pow(lane, power);
    return hn::Add(sum, hn::Load(Doubles(), lanes));
  }

  static HWY_INLINE DoubleVector whole_power(DoubleVector base, unsigned exponent) {
    DoubleVector result = hn::Set(Doubles(), 1);
    for (; exponent != 0; exponent /= 2, base = hn::Mul(base, base)) {
      if (exponent % 2 != 0) result = hn::Mul(result, base);
    }
    return result;
  }
};

/// Calls `body` with the function for `norm`.
template <class Body>
HWY_INLINE void with_norm(Norm norm, std::size_t features, Body&& body) {
  // With few features, points are often exactly as far away as each other. A fused multiply-add would break
  // such ties, since it rounds a² + b² and b² + a² differently. The training libraries round each square.
  if (norm.power == 2 && features <= 8) return body(AddRoundedSquare{});
  if (norm.power == 2) return body(AddFusedSquare{});
  if (norm.power == 1) return body(AddMagnitude{});
  if (std::isinf(norm.power)) return body(KeepLargest{});
  body(AddPower{norm.power});
}

/// Computes the sums between `Height` rows and the `Width` vectors of points that start at point `first`.
/// Lanes past the last point hold meaningless values.
template <std::size_t Height, std::size_t Width, class Add>
HWY_INLINE void distance_tile(const double* const* rows, const Points& points, std::size_t first, Add add,
                              DoubleVector (&sums)[Height][Width]) {
  constexpr std::size_t panel_width = Points::panel_width;
  const Doubles d;
  const std::size_t features = points.depth();
  const double* columns[Width];
#pragma GCC unroll 8
  for (std::size_t j = 0; j < Width; ++j) {
    const std::size_t wanted = first + j * double_lanes;
    const std::size_t point = wanted < points.columns() ? wanted : first;
    columns[j] = points.panels() + (point - point % panel_width) * features + point % panel_width;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Height; ++i) sums[i][j] = hn::Zero(d);
  }
  for (std::size_t k = 0; k < features; ++k) {
    DoubleVector coordinates[Width];
#pragma GCC unroll 8
    for (std::size_t j = 0; j < Width; ++j) {
      coordinates[j] = hn::Load(d, columns[j] + k * panel_width);
    }
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Height; ++i) {
      const DoubleVector value = hn::Set(d, rows[i][k]);
#pragma GCC unroll 8
      for (std::size_t j = 0; j < Width; ++j) {
        sums[i][j] = add(sums[i][j], hn::Sub(value, coordinates[j]));
      }
    }
  }
}

/// Offers the heap each lane of `sums` that could enter it. Lane 0 is point `first` of `count`,
/// and `index_of` gives the index to report for a point.
template <class IndexOf>
HWY_INLINE void offer_lanes(DoubleVector sums, std::size_t first, std::size_t count, IndexOf index_of,
                            NeighborHeap heap) {
  const Doubles d;
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(d, hn::Le(sums, hn::Set(d, heap.limit())), bits);
  if (bits[0] == 0) return;
  HWY_ALIGN double lanes[double_lanes];
  hn::Store(sums, d, lanes);
  for (std::uint32_t left = bits[0]; left != 0; left &= left - 1) {
    const std::size_t lane = hwy::Num0BitsBelowLS1Bit_Nonzero32(left);
    if (first + lane < count) heap.offer({lanes[lane], index_of(first + lane)});
  }
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
