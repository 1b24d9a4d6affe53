// The product of a reservoir's sparse weights with its state. A row has too few entries to fill SIMD vectors
// well, so each lane works on a row of its own, in the layout that sparse.h describes. Most of the time goes
// to fetching the values of `x` that the entries point at.

#include "kernels/sparse.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

using Slices = std::span<const SparseMatrix::Slice>;
constexpr std::size_t height = SparseMatrix::slice_height;
// Wider vectors gain nothing here, and some CPUs load them at half the rate.
using Tag = hn::CappedTag<double, HWY_HAVE_SCALABLE ? 2 : 4>;
constexpr std::size_t lanes = hn::MaxLanes(Tag());

/// Loads are the bottleneck, so indices are read a word at a time and taken apart in registers.
template <class Index>
HWY_INLINE std::array<std::size_t, height> unpack(const SparseMatrix::Columns<Index>& columns) {
  constexpr std::size_t per_word = sizeof(std::uint64_t) / sizeof(Index);
  std::array<std::size_t, height> indices = {};
  std::uint64_t word = 0;
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < height; ++lane) {
    if (lane % per_word == 0) hwy::CopyBytes<sizeof word>(&columns[lane], &word);
    indices[lane] = static_cast<Index>(word);
    word >>= 8 * sizeof(Index);
  }
  return indices;
}

/// Loads x[columns[i]] into lane i. A load for each lane is faster than the gather instruction.
template <class D>
HWY_INLINE hn::Vec<D> gather(D d, const double* x, const std::size_t* columns) {
  if constexpr (hn::MaxLanes(D()) == 1) {
    return hn::LoadU(d, x + columns[0]);
  } else if constexpr (hn::MaxLanes(D()) == 2) {
    return hn::InsertLane(hn::Set(d, x[columns[0]]), 1, x[columns[1]]);
  } else {
    const hn::Half<D> half;
    // Unqualified, because the target with one lane has no such function.
    return Combine(d, gather(half, x, columns + 2), gather(half, x, columns));
  }
}

template <class Index>
HWY_INLINE void add_slices(Slices slices, const SparseMatrix::Values* values,
                           const SparseMatrix::Columns<Index>* columns, const double* x, double* out) {
  const Tag d;
  for (const SparseMatrix::Slice& slice : slices) {
    HWY_ALIGN double sums[height] = {};  // in registers, once the lanes are unrolled
    const auto* step_columns = columns + slice.begin;
    HWY_UNROLL(2)
    for (const auto *step = values + slice.begin, *end = step + slice.steps; step != end;
         ++step, ++step_columns) {
      const auto indices = unpack(*step_columns);
      HWY_UNROLL(8)
      for (std::size_t lane = 0; lane < height; lane += lanes) {
        const auto sources = gather(d, x, &indices[lane]);
        hn::Store(hn::MulAdd(hn::Load(d, &step->of_lane[lane]), sources, hn::Load(d, sums + lane)), d,
                  sums + lane);
      }
    }
    HWY_UNROLL(8)
    for (std::size_t lane = 0; lane < height; ++lane) {
      if (HWY_LIKELY(lane < slice.row_count)) out[slice.rows[lane]] += sums[lane];
    }
  }
}

}  // namespace

void add_narrow(Slices slices, const SparseMatrix::Values* values,
                const SparseMatrix::Columns<std::uint16_t>* columns, const double* x, double* out) {
  add_slices(slices, values, columns, x, out);
}
void add_wide(Slices slices, const SparseMatrix::Values* values,
              const SparseMatrix::Columns<std::uint32_t>* columns, const double* x, double* out) {
  add_slices(slices, values, columns, x, out);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {
namespace {

constexpr std::size_t slices_per_band = SparseMatrix::band_height / SparseMatrix::slice_height;

std::size_t row_length(const CompressedRows& rows, std::size_t row) {
  return static_cast<std::size_t>(rows.offsets[row + 1] - rows.offsets[row]);
}

}  // namespace

HWY_EXPORT(add_narrow);
HWY_EXPORT(add_wide);

SparseMatrix::SparseMatrix(const CompressedRows& rows) {
  const std::size_t size = rows.offsets.size() - 1;
  const auto length = [&](std::size_t row) { return row_length(rows, row); };
  std::vector<std::uint32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  std::size_t steps = 0;
  for (std::size_t first = 0; first < size; first += slice_height) {
    const std::span rest = std::span(order).subspan(first);
    if (first % band_height == 0) {
      std::ranges::stable_sort(rest.first(std::min(band_height, rest.size())), std::greater(), length);
    }
    Slice slice = {.begin = steps,
                   .steps = static_cast<std::uint32_t>(length(rest[0])),
                   .row_count = static_cast<std::uint32_t>(std::min(slice_height, rest.size()))};
    for (std::size_t lane = 0; lane < slice.row_count; ++lane)
      slice.rows[lane] = static_cast<std::uint8_t>(rest[lane] % band_height);
    slices_.push_back(slice);
    steps += slice.steps;
  }
  values_.resize(steps);
  if (size <= std::numeric_limits<std::uint16_t>::max()) {
    fill(rows, narrow_columns_);
  } else {
    fill(rows, wide_columns_);
  }
}

template <class Index>
void SparseMatrix::fill(const CompressedRows& rows, std::vector<Columns<Index>>& columns) {
  // Padding points at the zero that follows `x`. At a real value it would give NaN if that were infinite.
  Columns<Index> padding;
  padding.fill(static_cast<Index>(rows.offsets.size() - 1));
  columns.assign(values_.size(), padding);
  for (std::size_t index = 0; index < slices_.size(); ++index) {
    const Slice& slice = slices_[index];
    for (std::size_t lane = 0; lane < slice.row_count; ++lane) {
      const std::size_t row = (index / slices_per_band * band_height) + slice.rows[lane];
      const auto first = static_cast<std::size_t>(rows.offsets[row]);
      for (std::size_t k = 0; k < row_length(rows, row); ++k) {
        values_[slice.begin + k].of_lane[lane] = rows.values[first + k];
        columns[slice.begin + k][lane] = static_cast<Index>(rows.columns[first + k]);
      }
    }
  }
}

void SparseMatrix::add_band_product(std::size_t band, const double* x, double* out) const {
  const auto rest = std::span(slices_).subspan(band * slices_per_band);
  const auto slices = rest.first(std::min(slices_per_band, rest.size()));
  if (wide_columns_.empty()) {
    HWY_DYNAMIC_DISPATCH(add_narrow)(slices, values_.data(), narrow_columns_.data(), x, out);
  } else {
    HWY_DYNAMIC_DISPATCH(add_wide)(slices, values_.data(), wide_columns_.data(), x, out);
  }
}

}  // namespace modelkeep::kernels
#endif
