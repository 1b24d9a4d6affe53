// The test of one level of a symmetric tree, for a vector of rows or of trees.
//
// Highway includes this header again for each instruction set, and flips HWY_TARGET_TOGGLE each time. The
// guard below flips with it, where `#pragma once` would let only the first one through.
#if defined(MODELKEEP_KERNELS_SYMMETRIC_LEVELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MODELKEEP_KERNELS_SYMMETRIC_LEVELS_INL_H
#undef MODELKEEP_KERNELS_SYMMETRIC_LEVELS_INL_H
#else
#define MODELKEEP_KERNELS_SYMMETRIC_LEVELS_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/symmetric_sums.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

using Forest = SymmetricForest;
using Trees = std::span<const Forest::Tree>;
using Bins = hn::CappedTag<std::int8_t, Forest::tile>;

constexpr std::size_t tile = Forest::tile;
constexpr std::size_t bin_lanes = hn::MaxLanes(Bins());

/// Shifts a leaf number up, and sets its lowest bit in each lane where `bins` is above `level_bins`.
HWY_INLINE hn::Vec<Bins> with_level(hn::Vec<Bins> number, hn::Vec<Bins> bins, hn::Vec<Bins> level_bins) {
  return hn::Sub(hn::Add(number, number), hn::VecFromMask(Bins(), hn::Gt(bins, level_bins)));
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
