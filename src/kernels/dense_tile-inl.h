// The register tile behind every dense product. Highway compiles this header once per target.
#if defined(MODELKEEP_KERNELS_DENSE_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MODELKEEP_KERNELS_DENSE_TILE_INL_H
#undef MODELKEEP_KERNELS_DENSE_TILE_INL_H
#else
#define MODELKEEP_KERNELS_DENSE_TILE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/dense_fused.h"
#include "kernels/vector_math-inl.h"

// Accumulators stay in registers only if the loops over them are unrolled completely.
#define MODELKEEP_UNROLLED _Pragma("GCC unroll 8")
// The same goes for the lambdas that touch them, which must be inlined.
#define MODELKEEP_INLINED HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {

/// What the tiles over one range of depth have in common.
template <class T>
struct Slab {
  const std::uint32_t* depth_offsets;
  std::size_t depth;
  const T* panels;  ///< at the slab's first depth
  std::size_t panel_stride;
  std::size_t columns;
  bool accumulate;
  const T* bias;
  Function fused;  ///< applied in registers if it is a kind of ReLU
  AfterSum<T> after = {};
  const T* first_output = nullptr;  ///< the output that `after.addend[0]` is added to
};

/// Walks through memory that is to be fetched into the cache, by `step` bytes for each depth of each tile.
struct Fetcher {
  const std::byte* next = nullptr;
  std::size_t step = 0;
};

template <class T>
constexpr std::size_t lane_count = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
constexpr std::size_t panel_offset(std::size_t column, std::size_t panel_stride) {
  constexpr std::size_t width = PackedMatrix<T>::panel_width;
  return column / width * panel_stride + column % width;
}

/// Calls `body(i, j)` for row i and vector j of a tile.
template <std::size_t Height, std::size_t Width, class Body>
HWY_INLINE void for_each_sum(const Body& body) {
  MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) {
    MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) body(i, j);
  }
}

/// Computes `Height` rows by `Width` vectors from `column` on; the last vector may be partial.
/// A row may be listed twice, which is how a short tile is filled.
template <std::size_t Height, std::size_t Width, class T>
HWY_NOINLINE void multiply_tile(const Slab<T>& slab, const T* const* rows, T* const* out, std::size_t column,
                                Fetcher& fetcher) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr std::size_t lanes = lane_count<T>;
  const std::size_t last_lanes = HWY_MIN(lanes, slab.columns - column - (Width - 1) * lanes);
  const bool partial = last_lanes < lanes;

  const auto load = [&](const T* row, std::size_t j) MODELKEEP_INLINED {
    const T* from = row + column + j * lanes;
    return j + 1 == Width && partial ? load_first(d, from, last_lanes) : hn::LoadU(d, from);
  };

  V sums[Height][Width];
  const auto update = [&](const auto& value) MODELKEEP_INLINED {
    for_each_sum<Height, Width>([&](std::size_t i, std::size_t j)
                                    MODELKEEP_INLINED { sums[i][j] = value(i, j); });
  };
  update([&](std::size_t, std::size_t) MODELKEEP_INLINED { return hn::Zero(d); });
  if (slab.accumulate)
    update([&](std::size_t i, std::size_t j) MODELKEEP_INLINED { return load(out[i], j); });

  // Tiles start at a multiple of their full width, so offsets within one need no carry.
  const std::size_t panel_stride = slab.panel_stride;
  const T* weights = slab.panels + panel_offset<T>(column, panel_stride);
  const std::uint32_t* const end = slab.depth_offsets + slab.depth;
  const auto add_depth = [&](std::size_t offset) MODELKEEP_INLINED {
    V loaded[Width];
    MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
      loaded[j] = hn::Load(d, weights + panel_offset<T>(j * lanes, panel_stride));
    }
    MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) {
      const V value = hn::Set(d, rows[i][offset]);
      MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
        sums[i][j] = hn::MulAdd(value, loaded[j], sums[i][j]);
      }
    }
    weights += PackedMatrix<T>::panel_width;
  };
  if (const std::size_t step = fetcher.step; Height > 1 && step > 0) {
    const std::byte* next = fetcher.next;
    for (const std::uint32_t* offset = slab.depth_offsets; offset != end; ++offset, next += step) {
      __builtin_prefetch(next);
      add_depth(*offset);
    }
    fetcher.next = next;
  } else {
    for (const std::uint32_t* offset = slab.depth_offsets; offset != end; ++offset) add_depth(*offset);
  }

  // Each choice is made once for the whole tile: in a shallow product, a branch for every vector shows.
  const auto by_column = [&](const T* values, std::size_t j)
                             MODELKEEP_INLINED { return hn::LoadU(d, values + column + j * lanes); };
  if (slab.bias != nullptr)
    update([&](std::size_t i, std::size_t j)
               MODELKEEP_INLINED { return hn::Add(sums[i][j], by_column(slab.bias, j)); });
  const AfterSum<T>& after = slab.after;
  if (after.scale != nullptr) {
    update([&](std::size_t i, std::size_t j) MODELKEEP_INLINED {
      return hn::MulAdd(hn::Sub(sums[i][j], by_column(after.center, j)), by_column(after.scale, j),
                        by_column(after.shift, j));
    });
  }
  if (after.addend != nullptr) {
    update([&](std::size_t i, std::size_t j) MODELKEEP_INLINED {
      return hn::Add(sums[i][j], load(after.addend + (out[i] - slab.first_output), j));
    });
  }
  if (slab.fused == Function::relu) {
    update([&](std::size_t i, std::size_t j) MODELKEEP_INLINED { return at_least(sums[i][j], hn::Zero(d)); });
  } else if (slab.fused == Function::relu_nan_to_zero) {
    update([&](std::size_t i, std::size_t j)
               MODELKEEP_INLINED { return hn::IfThenElseZero(hn::Gt(sums[i][j], hn::Zero(d)), sums[i][j]); });
  }
  const auto store = [&](bool cut_last) MODELKEEP_INLINED {
    for_each_sum<Height, Width>([&](std::size_t i, std::size_t j) MODELKEEP_INLINED {
      T* const to = out[i] + column + j * lanes;
      if (j + 1 == Width && cut_last) return store_first(sums[i][j], d, to, last_lanes);
      hn::StoreU(sums[i][j], d, to);
    });
  };
  if (partial) return store(true);
  store(false);
}

/// Covers columns [begin, end) with tiles `Width` vectors wide, then with ones half as wide.
template <std::size_t Height, std::size_t Width, class T>
HWY_INLINE void multiply_strip(const Slab<T>& slab, const T* const* rows, T* const* out, std::size_t begin,
                               std::size_t end, Fetcher& fetcher) {
  constexpr std::size_t lanes = lane_count<T>;
  for (; begin + (Width - 1) * lanes < end; begin += Width * lanes) {
    multiply_tile<Height, Width>(slab, rows, out, begin, fetcher);
  }
  if constexpr (Width > 1) multiply_strip<Height, Width / 2>(slab, rows, out, begin, end, fetcher);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#undef MODELKEEP_INLINED
#undef MODELKEEP_UNROLLED
#endif
