// Takes a tile of rows at a time, with a row in each lane. symmetric_row.cpp serves batches of a few rows.

#include "kernels/symmetric_sums.h"

#include <algorithm>
#include <cstring>
#include <span>

#include "core/buffer.h"
#include "core/sizes.h"
#include "kernels/symmetric_row.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/symmetric_sums.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/symmetric_levels-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

using Floats = hn::CappedTag<float, 2 * Forest::runs>;
using Ints = hn::RebindToSigned<Floats>;

constexpr std::size_t float_lanes = hn::MaxLanes(Floats());
/// The rows whose sums are kept in registers together.
constexpr std::size_t summed_rows = 16;
/// Trees are taken in groups of at most this many, and with leaves that fit the first-level cache.
constexpr std::size_t max_group_trees = 32;
constexpr std::size_t max_group_values = 2048;

/// Adds 1 in each lane where the value is above the threshold.
HWY_INLINE hn::Vec<Ints> count_above(hn::Vec<Ints> counts, hn::Vec<Floats> values,
                                     hn::Vec<Floats> thresholds) {
  return hn::Sub(counts, hn::BitCast(Ints(), hn::VecFromMask(Floats(), hn::Gt(values, thresholds))));
}

/// Bins `Count` vectors of values. NaN is above nothing, so it gets the bin 0.
template <std::size_t Count>
HWY_INLINE void find_bins(const float* thresholds, std::size_t count, const hn::Vec<Floats> (&values)[Count],
                          hn::Vec<Ints> (&bins)[Count]) {
  const Floats d;
  const std::size_t run_length = ceil_div(count, Forest::runs);
  const auto count_all = [&](const float* first, std::size_t length) HWY_ATTR {
    for (const float threshold : std::span(first, length)) {
      HWY_UNROLL(4)
      for (std::size_t i = 0; i < Count; ++i)
        bins[i] = count_above(bins[i], values[i], hn::Set(d, threshold));
    }
  };
  for (auto& bin : bins) bin = hn::Zero(Ints());
  if (run_length == 1) return count_all(thresholds, count);
  if (float_lanes < Forest::runs) return count_all(thresholds, run_length * Forest::runs);

  // The last threshold of each run tells in which run a value lies. Then each lane counts within its own run.
  count_all(thresholds + ((run_length - 1) * Forest::runs), Forest::runs - 1);
  hn::Vec<Ints> runs[Count];
  HWY_UNROLL(4)
  for (std::size_t i = 0; i < Count; ++i) {
    runs[i] = bins[i];
    bins[i] = hn::Mul(runs[i], hn::Set(Ints(), static_cast<std::int32_t>(run_length)));
  }
  for (std::size_t step = 0; step < run_length; ++step) {
    const auto of_each_run = hn::LoadU(d, thresholds + (step * Forest::runs));
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < Count; ++i)
      bins[i] =
          count_above(bins[i], values[i], hn::TableLookupLanes(of_each_run, hn::IndicesFromVec(d, runs[i])));
  }
}

/// Bins the first `count` of a tile's values of one column, and perhaps some more.
HWY_INLINE void bin_column(const Forest& forest, const Forest::Column& column, const float* tile_values,
                           std::size_t count, std::int8_t* out) {
  constexpr std::size_t vectors = 4;
  const hn::Rebind<std::int8_t, Ints> narrow;
  const auto missing_bin =
      hn::Set(Ints(), column.missing_is_highest ? static_cast<int>(column.threshold_count) : 0);
  for (std::size_t first = 0; first < count; first += vectors * float_lanes) {
    hn::Vec<Floats> values[vectors];
    hn::Vec<Ints> bins[vectors];
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < vectors; ++i)
      values[i] = hn::Load(Floats(), tile_values + first + (i * float_lanes));
    find_bins(&forest.thresholds[column.first_threshold], column.threshold_count, values, bins);
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < vectors; ++i) {
      const auto bin = hn::IfThenElse(hn::RebindMask(Ints(), hn::IsNaN(values[i])), missing_bin, bins[i]);
      hn::StoreU(hn::DemoteTo(narrow, hn::Add(bin, hn::Set(Ints(), Forest::bin_offset))), narrow,
                 out + first + (i * float_lanes));
    }
  }
}

/// Fills `out`, which is [columns, tile], for up to a tile of rows.
template <class T>
void bin_tile(const Forest& forest, const StridedRows<T>& rows, std::int8_t* out) {
  // Several columns are copied in one pass over the rows, which shares the work of stepping through them.
  constexpr std::size_t at_once = 4;
  HWY_ALIGN float values[at_once][tile] = {};
  for (std::size_t first = 0; first < forest.columns.size(); first += at_once) {
    const auto columns =
        std::span(forest.columns).subspan(first, std::min(at_once, forest.columns.size() - first));
    std::size_t features[at_once] = {};
    for (std::size_t i = 0; i < columns.size(); ++i) features[i] = columns[i].feature;
    for (std::size_t row = 0; row < rows.count; ++row) {
      HWY_UNROLL(4)
      for (std::size_t i = 0; i < at_once; ++i)
        values[i][row] = static_cast<float>(rows.values[(row * rows.stride) + features[i]]);
    }
    for (std::size_t i = 0; i < columns.size(); ++i)
      bin_column(forest, columns[i], values[i], rows.count, out + ((first + i) * tile));
  }
}

HWY_INLINE hn::Vec<Bins> repeated_bins(const Forest::Level& level) {
#if HWY_TARGET == HWY_SCALAR
  return hn::Set(Bins(), static_cast<std::int8_t>(level.bins));
#else
  // Spreading four bytes over a vector is part of loading them, while spreading one costs a shuffle.
  return hn::BitCast(Bins(), hn::Set(hn::Repartition<std::int32_t, Bins>(), level.bins));
#endif
}

/// Writes, for each row of a tile, the byte that up to eight levels give.
HWY_INLINE void number_leaves(std::span<const Forest::Level> levels, const std::int8_t* bins,
                              std::uint8_t* out) {
  constexpr std::size_t vectors = std::min<std::size_t>(tile / bin_lanes, 4);
  for (std::size_t first = 0; first < tile; first += vectors * bin_lanes) {
    hn::Vec<Bins> numbers[vectors];
    for (auto& number : numbers) number = hn::Zero(Bins());
    for (std::size_t level = levels.size(); level-- > 0;) {
      const std::int8_t* column = bins + (std::size_t{levels[level].column} * tile) + first;
      const auto level_bins = repeated_bins(levels[level]);
      HWY_UNROLL(4)
      for (std::size_t i = 0; i < vectors; ++i)
        numbers[i] = with_level(numbers[i], hn::Load(Bins(), column + (i * bin_lanes)), level_bins);
    }
    HWY_UNROLL(4)
    for (std::size_t i = 0; i < vectors; ++i)
      hn::Store(numbers[i], Bins(), reinterpret_cast<std::int8_t*>(out) + first + (i * bin_lanes));
  }
}

/// The leaf that each row of a tile reaches in each tree of a group. Only `Deep` trees need the high byte.
template <bool Deep>
class ReachedLeaves {
 public:
  HWY_INLINE ReachedLeaves(Trees trees, const std::int8_t* bins) {
    for (std::size_t tree = 0; tree < trees.size(); ++tree) {
      const std::span levels(trees[tree].levels, trees[tree].depth);
      const std::size_t low_levels = Deep ? std::min(levels.size(), Forest::levels_per_byte) : levels.size();
      number_leaves(levels.first(low_levels), bins, low_[tree]);
      if constexpr (Deep) number_leaves(levels.subspan(low_levels), bins, high_[tree]);
    }
  }

  /// For row `first + row` of the tile.
  [[nodiscard]] HWY_INLINE std::size_t at(std::size_t tree, std::size_t first, std::size_t row) const {
    return Deep ? byte_of(low_[tree] + first, row) | (byte_of(high_[tree] + first, row) << 8U)
                : byte_of(low_[tree] + first, row);
  }

 private:
  /// Loads are what limits the sums, and this lets the compiler share one among four neighbouring rows.
  static HWY_INLINE std::size_t byte_of(const std::uint8_t* bytes, std::size_t row) {
    std::uint32_t four = 0;
    std::memcpy(&four, bytes + (row - (row % 4)), sizeof four);
    return (four >> (8 * (row % 4))) & 0xFFU;
  }

  alignas(64) std::uint8_t low_[max_group_trees][tile];
  alignas(64) std::uint8_t high_[Deep ? max_group_trees : 1][tile];
};

/// For leaves of one value. Plain loads are quicker than a vector's gather here.
template <bool Deep>
HWY_INLINE void add_values(Trees trees, const ReachedLeaves<Deep>& reached, std::size_t first, double* sums) {
  double totals[summed_rows];
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < summed_rows; ++i) totals[i] = sums[first + i];
  for (std::size_t tree = 0; tree < trees.size(); ++tree) {
    const double* leaves = trees[tree].leaves;
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < summed_rows; ++i) totals[i] += leaves[reached.at(tree, first, i)];
  }
  HWY_UNROLL(16)
  for (std::size_t i = 0; i < summed_rows; ++i) sums[first + i] = totals[i];
}

/// For leaves of `stride` values, which is a multiple of `Width`.
template <std::size_t Width, bool Deep>
HWY_INLINE void add_vectors(Trees trees, const ReachedLeaves<Deep>& reached, std::size_t first,
                            std::size_t stride, double* sums) {
  const hn::CappedTag<double, Width> d;
  for (std::size_t output = 0; output < stride; output += hn::Lanes(d)) {
    double* const out = sums + (first * stride) + output;
    hn::Vec<decltype(d)> totals[summed_rows];
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < summed_rows; ++i) totals[i] = hn::LoadU(d, out + (i * stride));
    for (std::size_t tree = 0; tree < trees.size(); ++tree) {
      const double* leaves = trees[tree].leaves + output;
      HWY_UNROLL(16)
      for (std::size_t i = 0; i < summed_rows; ++i)
        totals[i] = hn::Add(totals[i], hn::LoadU(d, leaves + (reached.at(tree, first, i) * stride)));
    }
    HWY_UNROLL(16)
    for (std::size_t i = 0; i < summed_rows; ++i) hn::StoreU(totals[i], d, out + (i * stride));
  }
}

template <bool Deep>
void add_group(Trees trees, const std::int8_t* bins, std::size_t rows, std::size_t stride, double* sums) {
  const ReachedLeaves<Deep> reached(trees, bins);
  for (std::size_t first = 0; first < rows; first += summed_rows) {
    switch (stride) {
      case 1: add_values(trees, reached, first, sums); break;
      case 2: add_vectors<2>(trees, reached, first, 2, sums); break;
      case 4: add_vectors<4>(trees, reached, first, 4, sums); break;
      default: add_vectors<4>(trees, reached, first, stride, sums);
    }
  }
}

template <class T>
void add_tiles(const Forest& forest, const StridedRows<T>& rows, double* sums) {
  const std::size_t stride = forest.leaf_stride;
  const std::size_t padded_rows = ceil_div(rows.count, tile) * tile;
  const std::size_t width = forest.columns.size();
  // Rows that only fill up the last tile get the lowest leaves, and sums that are thrown away.
  const TensorBuffer<std::int8_t> bins({padded_rows * width});
  std::fill(bins.data() + ((padded_rows - tile) * width), bins.data() + (padded_rows * width),
            Forest::bin_offset);
  for (std::size_t first = 0; first < rows.count; first += tile) {
    bin_tile<T>(forest,
                {rows.values + (first * rows.stride), std::min(tile, rows.count - first), rows.stride},
                bins.data() + (first * width));
  }
  std::vector<double> padded(padded_rows * stride);
  for (std::size_t row = 0; row < rows.count; ++row)
    for (std::size_t i = 0; i < forest.outputs; ++i)
      padded[(row * stride) + i] = sums[(row * forest.outputs) + i];

  const auto add = forest.depth > Forest::levels_per_byte ? add_group<true> : add_group<false>;
  const std::size_t group =
      std::clamp<std::size_t>((max_group_values >> forest.depth) / stride, 8, max_group_trees);
  for (std::size_t tree = 0; tree < forest.trees.size(); tree += group) {
    const Trees trees = std::span(forest.trees).subspan(tree, std::min(group, forest.trees.size() - tree));
    for (std::size_t first = 0; first < rows.count; first += tile)
      add(trees, bins.data() + (first * width), std::min(tile, rows.count - first), stride,
          &padded[first * stride]);
  }
  for (std::size_t row = 0; row < rows.count; ++row)
    for (std::size_t i = 0; i < forest.outputs; ++i)
      sums[(row * forest.outputs) + i] = padded[(row * stride) + i];
}

}  // namespace

void add_for_floats(const SymmetricForest& forest, const StridedRows<float>& rows, double* sums) {
  add_tiles(forest, rows, sums);
}

void add_for_doubles(const SymmetricForest& forest, const StridedRows<double>& rows, double* sums) {
  add_tiles(forest, rows, sums);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

/// With fewer rows than this, it is quicker to take them one at a time.
constexpr std::size_t min_tiled_rows = 8;

HWY_EXPORT(add_for_floats);
HWY_EXPORT(add_for_doubles);

void add_symmetric_leaves(const SymmetricForest& forest, const StridedRows<float>& rows, double* sums) {
  if (rows.count < min_tiled_rows) return add_symmetric_leaves_by_row(forest, rows, sums);
  HWY_DYNAMIC_DISPATCH(add_for_floats)(forest, rows, sums);
}

void add_symmetric_leaves(const SymmetricForest& forest, const StridedRows<double>& rows, double* sums) {
  if (rows.count < min_tiled_rows) return add_symmetric_leaves_by_row(forest, rows, sums);
  HWY_DYNAMIC_DISPATCH(add_for_doubles)(forest, rows, sums);
}

}  // namespace modelkeep::kernels
#endif
