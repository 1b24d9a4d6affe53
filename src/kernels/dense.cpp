// Matrix products. The weights are packed into panels one cache line wide. A product is cut along its depth
// into slabs and along its columns into blocks, so that what it reads stays in the caches, and each block is
// covered with the register tiles of dense_tile-inl.h.

#include "kernels/dense.h"

#include <algorithm>
#include <array>

#include "core/buffer.h"
#include "kernels/dense_fused.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/dense.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/dense_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

// 24 accumulators of AVX-512's 32 registers, or 12 of the others' 16.
constexpr std::size_t tile_height = 6;
constexpr std::size_t tile_width = HWY_TARGET <= HWY_AVX3 ? 4 : 2;
constexpr std::size_t single_row_width = 8;

// A tile's rows stay in the first-level cache and a block of weights in the second.
constexpr std::size_t slab_depth = 1024;
constexpr std::size_t transposed_slab_depth = 256;
constexpr std::size_t block_bytes = std::size_t{512} * 1024;

template <std::size_t Count, std::size_t Step>
constexpr auto evenly_spaced = [] {
  std::array<std::uint32_t, Count> offsets{};
  for (std::size_t k = 0; k < Count; ++k) offsets[k] = static_cast<std::uint32_t>(k * Step);
  return offsets;
}();

template <class T>
std::size_t block_columns(std::size_t depth) {
  constexpr std::size_t unit = single_row_width * lane_count<T>;
  const std::size_t fitting = block_bytes / sizeof(T) / std::max<std::size_t>(depth, 1);
  return std::max(unit, fitting - fitting % unit);
}

/// Computes columns [begin, end) of `count` rows, at most one tile high.
template <class T>
HWY_INLINE void multiply_rows(const Slab<T>& slab, const T* const* rows, T* const* out, std::size_t count,
                              std::size_t begin, std::size_t end, Fetcher& fetcher) {
  if (count > 2) return multiply_strip<tile_height, tile_width>(slab, rows, out, begin, end, fetcher);
  for (std::size_t i = 0; i < count; ++i) {
    multiply_strip<1, single_row_width>(slab, rows + i, out + i, begin, end, fetcher);
  }
}

/// Spreads the fetching of `rows.upcoming` evenly over the tiles of a product.
template <class T>
Fetcher fetcher_for(const StridedRows<T>& rows, const PackedMatrix<T>& weights) {
  if (rows.upcoming.empty()) return {};
  const std::size_t vectors = hwy::DivCeil(weights.columns(), lane_count<T>);
  const std::size_t across = vectors / tile_width + hwy::PopCount(vectors % tile_width);
  const std::size_t steps = hwy::DivCeil(rows.count, tile_height) * across * weights.depth();
  constexpr std::size_t cache_line = 64;
  return {rows.upcoming.data(), std::min(rows.upcoming.size() / std::max<std::size_t>(steps, 1), cache_line)};
}

template <class T>
void multiply_slab(const Slab<T>& slab, const StridedRows<T>& rows, T* out, std::size_t out_stride,
                   Fetcher& fetcher) {
  const std::size_t block = block_columns<T>(slab.depth);
  for (std::size_t begin = 0; begin < slab.columns; begin += block) {
    const std::size_t end = std::min(slab.columns, begin + block);
    for (std::size_t first = 0; first < rows.count; first += tile_height) {
      const T* inputs[tile_height];
      T* outputs[tile_height];
#pragma GCC unroll 6
      for (std::size_t i = 0; i < tile_height; ++i) {
        const std::size_t row = std::min(first + i, rows.count - 1);
        inputs[i] = rows.values + (rows.row_offsets ? rows.row_offsets[row] : row * rows.stride);
        outputs[i] = out + row * out_stride;
      }
      multiply_rows(slab, inputs, outputs, rows.count - first, begin, end, fetcher);
    }
  }
}

template <class T>
void multiply_any(const StridedRows<T>& rows, const PackedMatrix<T>& weights, T* out, std::size_t out_stride,
                  ProductOptions options, const AfterSum<T>& after) {
  constexpr std::size_t panel_width = PackedMatrix<T>::panel_width;
  const Function function = options.activation.function;
  const std::size_t columns = weights.columns();
  if (rows.count == 0) return;
  Fetcher fetcher = fetcher_for(rows, weights);
  for (std::size_t start = 0; start == 0 || start < weights.depth(); start += slab_depth) {
    const bool last = start + slab_depth >= weights.depth();
    StridedRows<T> part = rows;
    if (rows.depth_offsets == nullptr) part.values += start;
    const Slab<T> slab{.depth_offsets = rows.depth_offsets ? rows.depth_offsets + start
                                                           : evenly_spaced<slab_depth, 1>.data(),
                       .depth = std::min(slab_depth, weights.depth() - start),
                       .panels = weights.panels() + start * panel_width,
                       .panel_stride = weights.depth() * panel_width,
                       .columns = columns,
                       .accumulate = options.accumulate || start > 0,
                       .bias = last ? weights.bias() : nullptr,
                       .fused = last ? function : Function::identity,
                       .after = last ? after : AfterSum<T>(),
                       .first_output = out};
    multiply_slab(slab, part, out, out_stride, fetcher);
  }
  if (function == Function::identity || function == Function::relu ||
      function == Function::relu_nan_to_zero) {
    return;
  }
  if (out_stride == columns) return activate(options.activation, out, rows.count * columns);
  for (std::size_t row = 0; row < rows.count; ++row) {
    activate(options.activation, out + row * out_stride, columns);
  }
}

}  // namespace

void multiply_f32(const StridedRows<float>& rows, const PackedMatrix<float>& weights, float* out,
                  std::size_t out_stride, ProductOptions options, const AfterSum<float>& after) {
  multiply_any(rows, weights, out, out_stride, options, after);
}

void multiply_f64(const StridedRows<double>& rows, const PackedMatrix<double>& weights, double* out,
                  std::size_t out_stride, ProductOptions options, const AfterSum<double>& after) {
  multiply_any(rows, weights, out, out_stride, options, after);
}

/// out += left^T right for the first `count` columns of `left`, skipping tiles that lie wholly
/// below the diagonal if `upper_only`.
void add_packed_product(const PackedMatrix<double>& left, std::size_t count,
                        const PackedMatrix<double>& right, double* out, std::size_t out_stride,
                        bool upper_only) {
  constexpr std::size_t panel_width = PackedMatrix<double>::panel_width;
  constexpr std::size_t tile_columns = tile_width * lane_count<double>;
  const Slab<double> slab{.depth_offsets = evenly_spaced<transposed_slab_depth, panel_width>.data(),
                          .depth = right.depth(),
                          .panels = right.panels(),
                          .panel_stride = right.depth() * panel_width,
                          .columns = right.columns(),
                          .accumulate = true,
                          .bias = nullptr,
                          .fused = Function::identity};
  const std::size_t block = block_columns<double>(slab.depth);
  Fetcher nothing;
  for (std::size_t begin = 0; begin < slab.columns; begin += block) {
    const std::size_t end = std::min(slab.columns, begin + block);
    for (std::size_t first = 0; first < count; first += tile_height) {
      const double* inputs[tile_height];
      double* outputs[tile_height];
      for (std::size_t i = 0; i < tile_height; ++i) {
        const std::size_t row = std::min(first + i, count - 1);
        inputs[i] = left.panels() + panel_offset<double>(row, slab.panel_stride);
        outputs[i] = out + row * out_stride;
      }
      const std::size_t from = upper_only ? std::max(begin, first - first % tile_columns) : begin;
      multiply_strip<tile_height, tile_width>(slab, inputs, outputs, from, end, nothing);
    }
  }
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(multiply_f32);
HWY_EXPORT(multiply_f64);
HWY_EXPORT(add_packed_product);

template <class T>
PackedMatrix<T>::PackedMatrix(const T* values, std::size_t depth, std::size_t columns,
                              std::size_t depth_stride, std::size_t column_stride, const T* bias)
    : depth_(depth), columns_(columns) {
  const std::size_t padded = hwy::RoundUpTo(columns, panel_width);
  const auto memory = allocate((depth + 1) * padded * sizeof(T));
  T* const packed = reinterpret_cast<T*>(memory.get());
  storage_ = {memory, packed};
  // A band of depth at a time, so that both the reads and the writes stay within few pages.
  constexpr std::size_t band = 32;
  for (std::size_t start = 0; start < depth; start += band) {
    for (std::size_t first = 0; first < columns; first += panel_width) {
      const std::size_t width = std::min(panel_width, columns - first);
      for (std::size_t k = start; k < std::min(depth, start + band); ++k) {
        const T* from = values + k * depth_stride + first * column_stride;
        T* to = packed + first * depth + k * panel_width;
        if (column_stride == 1 && width == panel_width) {
          hwy::CopyBytes<panel_width * sizeof(T)>(from, to);
          continue;
        }
        for (std::size_t j = 0; j < panel_width; ++j) to[j] = j < width ? from[j * column_stride] : 0;
      }
    }
  }
  if (bias != nullptr) {
    T* const to = packed + depth * padded;
    std::fill(std::copy_n(bias, columns, to), to + padded, T{0});
    bias_ = to;
  }
}

template class PackedMatrix<float>;
template class PackedMatrix<double>;

void multiply(const StridedRows<float>& rows, const PackedMatrix<float>& weights, float* out,
              std::size_t out_stride, ProductOptions options, const AfterSum<float>& after) {
  HWY_DYNAMIC_DISPATCH(multiply_f32)(rows, weights, out, out_stride, options, after);
}

void multiply(const StridedRows<double>& rows, const PackedMatrix<double>& weights, double* out,
              std::size_t out_stride, ProductOptions options, const AfterSum<double>& after) {
  HWY_DYNAMIC_DISPATCH(multiply_f64)(rows, weights, out, out_stride, options, after);
}

void multiply(const StridedRows<float>& rows, const PackedMatrix<float>& weights, float* out,
              std::size_t out_stride, ProductOptions options) {
  multiply(rows, weights, out, out_stride, options, {});
}

void multiply(const StridedRows<double>& rows, const PackedMatrix<double>& weights, double* out,
              std::size_t out_stride, ProductOptions options) {
  multiply(rows, weights, out, out_stride, options, {});
}

namespace {

constexpr std::size_t rows_per_slab = HWY_NAMESPACE::transposed_slab_depth;

PackedMatrix<double> pack_slab(const MatrixView& matrix, std::size_t row, std::size_t column) {
  return {matrix.values + row * matrix.stride + column, std::min(rows_per_slab, matrix.rows - row),
          matrix.columns - column, matrix.stride, 1};
}

}  // namespace

void add_transposed_product(const MatrixView& a, const MatrixView& b, double* out, std::size_t out_stride) {
  for (std::size_t row = 0; row < a.rows; row += rows_per_slab) {
    HWY_DYNAMIC_DISPATCH(add_packed_product)
    (pack_slab(a, row, 0), a.columns, pack_slab(b, row, 0), out, out_stride, false);
  }
}

void add_gram_upper(const MatrixView& a, double* out, std::size_t out_stride, std::size_t begin,
                    std::size_t end) {
  if (begin >= end) return;
  double* const corner = out + begin * out_stride + begin;
  for (std::size_t row = 0; row < a.rows; row += rows_per_slab) {
    const PackedMatrix<double> slab = pack_slab(a, row, begin);
    HWY_DYNAMIC_DISPATCH(add_packed_product)(slab, end - begin, slab, corner, out_stride, true);
  }
}

}  // namespace modelkeep::kernels
#endif
