#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

// What network layers need besides products and activations. All run on the calling thread.
namespace modelkeep::kernels {

/// Windows over channels-last data: tap t of window i starts at starts[i] + taps[t].
struct Windows {
  std::span<const std::uint32_t> starts;
  std::span<const std::uint32_t> taps;
  std::size_t channels = 0;
};

/// A function of two values. For the last two, a NaN wins, and of equal values the left one stays.
enum class Combination : std::uint8_t { add, subtract, multiply, maximum, minimum };

/// One side of a Combination: a run of values, or with `repeats` a single value that stands for them all.
template <class T>
struct Side {
  const T* values;
  bool repeats = false;
};

/// The kernels of the best SIMD target. Rows are dense and row-major, parameters have one value
/// for each column, and `out` may be the same as an input except where windows are read.
template <class T>
struct LayerKernels {
  [[nodiscard]] static const LayerKernels& best();

  /// Each channel's largest value in each window, or NaN if it has one.
  void (*window_maximum)(const T* in, const Windows& windows, T* out);
  /// Each channel's sum in window i, times scales[i].
  void (*window_sum)(const T* in, const Windows& windows, const T* scales, T* out);
  /// Each channel's sum weighted by `weights` [taps, channels], plus `bias`.
  void (*window_dot)(const T* in, const Windows& windows, const T* weights, const T* bias, T* out);

  /// (x - mean) / sqrt(variance + epsilon) over each row.
  void (*standardize)(const T* in, std::size_t rows, std::size_t columns, T epsilon, T* out);
  /// x * min(1 / length, 1e12) over each row.
  void (*unit_length)(const T* in, std::size_t rows, std::size_t columns, T* out);
  /// (x - center) * scale + shift.
  void (*affine)(const T* in, std::size_t rows, std::size_t columns, const T* center, const T* scale,
                 const T* shift, T* out);
  /// x, or slope * x below zero.
  void (*parametric_relu)(const T* in, std::size_t rows, std::size_t columns, const T* slopes, T* out);

  /// out = combination(left, right) / divisor.
  void (*combine)(Combination combination, Side<T> left, Side<T> right, T divisor, std::size_t count, T* out);
  /// out += factor * in.
  void (*add_scaled)(const T* in, T factor, std::size_t count, T* out);
  /// out = a * b.
  void (*product)(const T* a, const T* b, std::size_t count, T* out);
  /// state = keep * state + admit * candidate; a null `admit` stands for 1 - keep.
  void (*blend)(const T* keep, const T* admit, const T* candidate, std::size_t count, T* state);
};

}  // namespace modelkeep::kernels
