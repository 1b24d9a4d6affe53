// The register tile behind every dense product. Highway compiles this header once per target.
#if defined(MODELKEEP_KERNELS_DENSE_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MODELKEEP_KERNELS_DENSE_TILE_INL_H
#undef MODELKEEP_KERNELS_DENSE_TILE_INL_H
#else
#define MODELKEEP_KERNELS_DENSE_TILE_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/dense.h"
#include "kernels/vector_math-inl.h"

// Accumulators stay in registers only if the loops over them are unrolled completely.
#define MODELKEEP_UNROLLED _Pragma("GCC unroll 8")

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
};

template <class T>
constexpr std::size_t lane_count = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
constexpr std::size_t panel_offset(std::size_t column, std::size_t panel_stride) {
  constexpr std::size_t width = PackedMatrix<T>::panel_width;
  return column / width * panel_stride + column % width;
}

template <class D, class V>
HWY_INLINE V rectify(D d, V x, Function function) {
  if (function == Function::relu) return at_least(x, hn::Zero(d));
  if (function == Function::relu_nan_to_zero) return hn::IfThenElseZero(hn::Gt(x, hn::Zero(d)), x);
  return x;
}

/// Computes `Height` rows by `Width` vectors from `column` on; the last vector may be partial.
/// A row may be listed twice, which is how a short tile is filled.
template <std::size_t Height, std::size_t Width, class T>
HWY_NOINLINE void multiply_tile(const Slab<T>& slab, const T* const* rows, T* const* out,
                                std::size_t column) {
  const hn::ScalableTag<T> d;
  using V = hn::Vec<decltype(d)>;
  constexpr std::size_t lanes = lane_count<T>;
  const std::size_t last_lanes = HWY_MIN(lanes, slab.columns - column - (Width - 1) * lanes);
  const bool partial = last_lanes < lanes;

  V sums[Height][Width];
  MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) {
    MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) sums[i][j] = hn::Zero(d);
  }
  if (slab.accumulate) {
    MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) {
      MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
        const T* from = out[i] + column + j * lanes;
        sums[i][j] = j + 1 == Width && partial ? load_first(d, from, last_lanes) : hn::LoadU(d, from);
      }
    }
  }

  // Tiles start at a multiple of their full width, so offsets within one need no carry.
  const std::size_t panel_stride = slab.panel_stride;
  const T* weights = slab.panels + panel_offset<T>(column, panel_stride);
  const std::uint32_t* const end = slab.depth_offsets + slab.depth;
  for (const std::uint32_t* offset = slab.depth_offsets; offset != end; ++offset) {
    V loaded[Width];
    MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
      loaded[j] = hn::Load(d, weights + panel_offset<T>(j * lanes, panel_stride));
    }
    MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) {
      const V value = hn::Set(d, rows[i][*offset]);
      MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
        sums[i][j] = hn::MulAdd(value, loaded[j], sums[i][j]);
      }
    }
    weights += PackedMatrix<T>::panel_width;
  }

  if (slab.bias != nullptr) {
    MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
      const V bias = hn::Load(d, slab.bias + column + j * lanes);
      MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) { sums[i][j] = hn::Add(sums[i][j], bias); }
    }
  }
  const Function fused = slab.fused;
  MODELKEEP_UNROLLED for (std::size_t i = 0; i < Height; ++i) {
    T* const to = out[i] + column;
    MODELKEEP_UNROLLED for (std::size_t j = 0; j < Width; ++j) {
      const V result = rectify(d, sums[i][j], fused);
      if (j + 1 == Width && partial) {
        store_first(result, d, to + j * lanes, last_lanes);
      } else {
        hn::StoreU(result, d, to + j * lanes);
      }
    }
  }
}

/// Covers columns [begin, end) with tiles `Width` vectors wide, then with ones half as wide.
template <std::size_t Height, std::size_t Width, class T>
HWY_INLINE void multiply_strip(const Slab<T>& slab, const T* const* rows, T* const* out, std::size_t begin,
                               std::size_t end) {
  constexpr std::size_t lanes = lane_count<T>;
  for (; begin + (Width - 1) * lanes < end; begin += Width * lanes) {
    multiply_tile<Height, Width>(slab, rows, out, begin);
  }
  if constexpr (Width > 1) multiply_strip<Height, Width / 2>(slab, rows, out, begin, end);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#undef MODELKEEP_UNROLLED
#endif
