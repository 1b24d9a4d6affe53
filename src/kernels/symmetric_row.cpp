#include "kernels/symmetric_row.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/sizes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/symmetric_row.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/symmetric_levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

template <class T>
HWY_INLINE void bin_row(const Forest& forest, const T* row, std::int8_t* out) {
  const hn::CappedTag<float, Forest::runs> d;
  for (const Forest::Column& column : forest.columns) {
    const auto value = static_cast<float>(row[column.feature]);
    const float* thresholds = &forest.thresholds[column.first_threshold];
    const std::size_t run_length = ceil_div(column.threshold_count, Forest::runs);
    // In the runs before the value's own, even the last threshold is below it.
    std::size_t run = 0;
    for (std::size_t i = 0; i < Forest::runs; i += hn::Lanes(d))
      run += hn::CountTrue(
          d, hn::Gt(hn::Set(d, value), hn::LoadU(d, thresholds + ((run_length - 1) * Forest::runs) + i)));
    std::size_t bin = run * run_length;
    run = std::min(run, Forest::runs - 1);
    std::size_t below = 0;
    for (std::size_t left = run_length; left > 1; left -= left / 2)
      below += value > thresholds[((below + (left / 2) - 1) * Forest::runs) + run] ? left / 2 : 0;
    bin = std::min(bin + below, Forest::runs * run_length);
    if (column.missing_is_highest && std::isnan(value)) bin = column.threshold_count;
    *out++ = static_cast<std::int8_t>(static_cast<int>(bin) + Forest::bin_offset);
  }
}

/// Gives each lane the bin of the column that it names. A shuffle picks among 16 bytes, a page of columns.
HWY_INLINE hn::Vec<Bins> bins_of_columns(const std::uint8_t* columns, const std::int8_t* bins,
                                         std::size_t width) {
#if HWY_TARGET == HWY_SCALAR
  (void)width;
  return hn::Set(Bins(), bins[*columns]);
#else
  constexpr std::int8_t page = 16;
  const auto wanted = hn::LoadU(Bins(), reinterpret_cast<const std::int8_t*>(columns));
  const auto within_page = hn::And(wanted, hn::Set(Bins(), page - 1));
  auto page_start = hn::Xor(wanted, within_page);
  auto found = hn::TableLookupBytes(hn::LoadDup128(Bins(), bins), within_page);
  for (std::size_t first = page; first < width; first += page) {
    page_start = hn::Sub(page_start, hn::Set(Bins(), page));
    found = hn::IfThenElse(hn::Eq(page_start, hn::Zero(Bins())),
                           hn::TableLookupBytes(hn::LoadDup128(Bins(), bins + first), within_page), found);
  }
  return found;
#endif
}

/// Writes the leaf that a row reaches in each tree of the tile that starts at `first_tree`.
HWY_INLINE void number_leaves_of_row(const Forest& forest, std::size_t first_tree, const std::int8_t* bins,
                                     std::uint8_t* out) {
  const auto levels = std::span(forest.tree_tiles).subspan(first_tree / tile * forest.depth, forest.depth);
  for (std::size_t lane = 0; lane < tile; lane += bin_lanes) {
    auto numbers = hn::Zero(Bins());
    for (std::size_t level = levels.size(); level-- > 0;) {
      numbers =
          with_level(numbers, bins_of_columns(&levels[level].columns[lane], bins, forest.columns.size()),
                     hn::LoadU(Bins(), &levels[level].bins[lane]));
    }
    hn::StoreU(numbers, Bins(), reinterpret_cast<std::int8_t*>(out) + lane);
  }
}

template <class Number>
HWY_INLINE void add_row_leaves(const Forest& forest, Trees trees, const Number* reached, double* sums) {
  for (std::size_t output = 0; output < forest.outputs; ++output) {
    double total = sums[output];
    for (std::size_t tree = 0; tree < trees.size(); ++tree)
      total += trees[tree].leaves[(reached[tree] * forest.leaf_stride) + output];
    sums[output] = total;
  }
}

template <class T>
void add_row(const Forest& forest, const T* row, double* sums) {
  alignas(16) std::int8_t few_bins[Forest::max_tiled_columns] = {};
  std::vector<std::int8_t> many_bins(forest.columns.size() > sizeof few_bins ? forest.columns.size() : 0);
  std::int8_t* const bins = many_bins.empty() ? few_bins : many_bins.data();
  bin_row(forest, row, bins);
  for (std::size_t first = 0; first < forest.trees.size(); first += tile) {
    const Trees trees = std::span(forest.trees).subspan(first, std::min(tile, forest.trees.size() - first));
    if (!forest.tree_tiles.empty()) {
      std::uint8_t reached[tile];
      number_leaves_of_row(forest, first, bins, reached);
      add_row_leaves(forest, trees, reached, sums);
      continue;
    }
    std::uint32_t reached[tile];
    for (std::size_t tree = 0; tree < trees.size(); ++tree) {
      std::uint32_t number = 0;
      for (std::size_t level = trees[tree].depth; level-- > 0;) {
        const Forest::Level& test = trees[tree].levels[level];
        number = (2 * number) + (bins[test.column] > static_cast<std::int8_t>(test.bins) ? 1 : 0);
      }
      reached[tree] = number;
    }
    add_row_leaves(forest, trees, reached, sums);
  }
}

template <class T>
void add_rows(const Forest& forest, const StridedRows<T>& rows, double* sums) {
  for (std::size_t row = 0; row < rows.count; ++row)
    add_row(forest, rows.values + (row * rows.stride), sums + (row * forest.outputs));
}

}  // namespace

void add_float_rows(const SymmetricForest& forest, const StridedRows<float>& rows, double* sums) {
  add_rows(forest, rows, sums);
}

void add_double_rows(const SymmetricForest& forest, const StridedRows<double>& rows, double* sums) {
  add_rows(forest, rows, sums);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(add_float_rows);
HWY_EXPORT(add_double_rows);

void add_symmetric_leaves_by_row(const SymmetricForest& forest, const StridedRows<float>& rows,
                                 double* sums) {
  HWY_DYNAMIC_DISPATCH(add_float_rows)(forest, rows, sums);
}

void add_symmetric_leaves_by_row(const SymmetricForest& forest, const StridedRows<double>& rows,
                                 double* sums) {
  HWY_DYNAMIC_DISPATCH(add_double_rows)(forest, rows, sums);
}

}  // namespace modelkeep::kernels
#endif
