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
#pragma GCC unroll 8
  for (std::size_t lane = 0; lane < height; ++lane) {
    std::uint64_t word = 0;
    hwy::CopyBytes<sizeof word>(&columns[lane - lane % per_word], &word);
    indices[lane] = static_cast<Index>(word >> (lane % per_word * 8 * sizeof(Index)));
  }
  return indices;
}

/// Loads x[columns[i]] into lane i. Blending one load for each lane is faster than the gather instruction.
HWY_INLINE hn::Vec<Tag> gather(const double* x, const std::size_t* columns) {
  const Tag d;
  auto values = hn::Set(d, x[columns[lanes - 1]]);
  HWY_UNROLL(8)
  for (std::size_t count = lanes - 1; count > 0; --count) {
    values = hn::IfThenElse(hn::FirstN(d, count), hn::Set(d, x[columns[count - 1]]), values);
  }
  return values;
}

template <class Index>
HWY_INLINE void add_slices(Slices slices, const SparseMatrix::Values* values,
                           const SparseMatrix::Columns<Index>* columns, const double* x, double* out) {
  const Tag d;
  for (const SparseMatrix::Slice& slice : slices) {
    HWY_ALIGN double sums[height] = {};  // in registers, once the lanes are unrolled
    const auto* step_columns = columns + slice.begin;
    for (const auto *step = values + slice.begin, *end = values + slice.end; step != end;
         ++step, ++step_columns) {
      const auto indices = unpack(*step_columns);
      HWY_UNROLL(8)
      for (std::size_t lane = 0; lane < height; lane += lanes) {
        const auto sources = gather(x, &indices[lane]);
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
    Slice slice = {
        .begin = steps, .end = steps + length(rest[0]), .row_count = std::min(slice_height, rest.size())};
    std::copy_n(rest.begin(), slice.row_count, slice.rows.begin());
    slices_.push_back(slice);
    steps = slice.end;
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
  for (const Slice& slice : slices_) {
    for (std::size_t lane = 0; lane < slice.row_count; ++lane) {
      const auto first = static_cast<std::size_t>(rows.offsets[slice.rows[lane]]);
      for (std::size_t k = 0; k < row_length(rows, slice.rows[lane]); ++k) {
        values_[slice.begin + k].of_lane[lane] = rows.values[first + k];
        columns[slice.begin + k][lane] = static_cast<Index>(rows.columns[first + k]);
      }
    }
  }
}

void SparseMatrix::add_product(const double* x, double* out, std::size_t begin, std::size_t end) const {
  const auto slices =
      std::span(slices_).subspan(begin / slice_height, (end - begin + slice_height - 1) / slice_height);
  if (wide_columns_.empty()) {
    HWY_DYNAMIC_DISPATCH(add_narrow)(slices, values_.data(), narrow_columns_.data(), x, out);
  } else {
    HWY_DYNAMIC_DISPATCH(add_wide)(slices, values_.data(), wide_columns_.data(), x, out);
  }
}

}  // namespace modelkeep::kernels
#endif
