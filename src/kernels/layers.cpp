#include "kernels/layers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/layers.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

template <class T>
constexpr hn::ScalableTag<T> tag;

/// One vector's worth of a row; only the last of a row is `Partial`.
template <class T, bool Partial>
struct Slice {
  std::size_t first;
  std::size_t count;

  HWY_INLINE auto load(const T* row) const {
    if constexpr (Partial) return load_first(tag<T>, row + first, count);
    return hn::LoadU(tag<T>, row + first);
  }
  template <class V>
  HWY_INLINE void store(V values, T* row) const {
    if constexpr (Partial) return store_first(values, tag<T>, row + first, count);
    hn::StoreU(values, tag<T>, row + first);
  }
  template <class V>
  HWY_INLINE V zero_beyond(V values) const {
    return Partial ? hn::IfThenElseZero(hn::FirstN(tag<T>, count), values) : values;
  }
};

template <class T, class Body>
HWY_INLINE void for_slices(std::size_t count, const Body& body) {
  const std::size_t lanes = hn::Lanes(tag<T>);
  std::size_t first = 0;
  for (; first + lanes <= count; first += lanes) body(Slice<T, false>{first, lanes});
  if (first < count) body(Slice<T, true>{first, count - first});
}

template <class T>
void window_maximum(const T* in, const Windows& windows, T* out) {
  const auto [starts, taps, channels] = windows;
  for (const std::uint32_t start : starts) {
    for_slices<T>(channels, [&, taps = taps](auto slice) HWY_ATTR {
      auto top = slice.load(in + start + taps[0]);
      for (const std::uint32_t tap : taps.subspan(1)) {
        const auto value = slice.load(in + start + tap);
        top = hn::IfThenElse(hn::IsNaN(value), value, at_least(top, value));
      }
      slice.store(top, out);
    });
    out += channels;
  }
}

template <class T>
void window_sum(const T* in, const Windows& windows, const T* scales, T* out) {
  for (const std::uint32_t start : windows.starts) {
    for_slices<T>(windows.channels, [&](auto slice) HWY_ATTR {
      auto sum = hn::Zero(tag<T>);
      for (const std::uint32_t tap : windows.taps) sum = hn::Add(sum, slice.load(in + start + tap));
      slice.store(hn::Mul(sum, hn::Set(tag<T>, *scales)), out);
    });
    out += windows.channels;
    ++scales;
  }
}

template <class T>
void window_dot(const T* in, const Windows& windows, const T* weights, const T* bias, T* out) {
  for (const std::uint32_t start : windows.starts) {
    for_slices<T>(windows.channels, [&](auto slice) HWY_ATTR {
      auto sum = slice.load(bias);
      const T* row = weights;
      for (const std::uint32_t tap : windows.taps) {
        sum = hn::MulAdd(slice.load(in + start + tap), slice.load(row), sum);
        row += windows.channels;
      }
      slice.store(sum, out);
    });
    out += windows.channels;
  }
}

/// The sum of x - center, or of its square. Summed in blocks, so long rows keep their precision.
template <bool Squared, class T>
double sum_about(const T* row, std::size_t count, T center) {
  constexpr std::size_t block = 1024;
  double total = 0;
  for (std::size_t first = 0; first < count; first += block) {
    auto sum = hn::Zero(tag<T>);
    for_slices<T>(std::min(block, count - first), [&](auto slice) HWY_ATTR {
      const auto x = slice.zero_beyond(hn::Sub(slice.load(row + first), hn::Set(tag<T>, center)));
      sum = Squared ? hn::MulAdd(x, x, sum) : hn::Add(x, sum);
    });
    total += static_cast<double>(hn::GetLane(hn::SumOfLanes(tag<T>, sum)));
  }
  return total;
}

template <class T>
void rescale(const T* in, std::size_t count, T center, T scale, T* out) {
  for_slices<T>(count, [&](auto slice) HWY_ATTR {
    const auto centered = hn::Sub(slice.load(in), hn::Set(tag<T>, center));
    slice.store(hn::Mul(centered, hn::Set(tag<T>, scale)), out);
  });
}

template <class T>
void standardize(const T* in, std::size_t rows, std::size_t columns, T epsilon, T* out) {
  const auto count = static_cast<double>(columns);
  for (; rows > 0; --rows, in += columns, out += columns) {
    const auto mean = static_cast<T>(sum_about<false>(in, columns, T{0}) / count);
    const auto variance = static_cast<T>(sum_about<true>(in, columns, mean) / count);
    rescale(in, columns, mean, 1 / std::sqrt(variance + epsilon), out);
  }
}

template <class T>
void unit_length(const T* in, std::size_t rows, std::size_t columns, T* out) {
  for (; rows > 0; --rows, in += columns, out += columns) {
    const double scale = 1 / std::sqrt(sum_about<true>(in, columns, T{0}));
    rescale(in, columns, T{0}, static_cast<T>(std::min(scale, 1e12)), out);
  }
}

template <class T>
void affine(const T* in, std::size_t rows, std::size_t columns, const T* center, const T* scale,
            const T* shift, T* out) {
  for (; rows > 0; --rows, in += columns, out += columns) {
    for_slices<T>(columns, [&](auto slice) HWY_ATTR {
      const auto centered = hn::Sub(slice.load(in), slice.load(center));
      slice.store(hn::MulAdd(centered, slice.load(scale), slice.load(shift)), out);
    });
  }
}

template <class T>
void parametric_relu(const T* in, std::size_t rows, std::size_t columns, const T* slopes, T* out) {
  for (; rows > 0; --rows, in += columns, out += columns) {
    for_slices<T>(columns, [&](auto slice) HWY_ATTR {
      const auto x = slice.load(in);
      const auto negative = hn::Lt(x, hn::Zero(tag<T>));
      slice.store(hn::IfThenElse(negative, hn::Mul(x, slice.load(slopes)), x), out);
    });
  }
}

template <Combination How, class V>
HWY_INLINE V combined(V left, V right) {
  if constexpr (How == Combination::add) return hn::Add(left, right);
  if constexpr (How == Combination::subtract) return hn::Sub(left, right);
  if constexpr (How == Combination::multiply) return hn::Mul(left, right);
  const V chosen = How == Combination::maximum ? at_least(left, right) : at_most(left, right);
  return hn::IfThenElse(hn::AndNot(hn::IsNaN(left), hn::IsNaN(right)), right, chosen);
}

template <Combination How, class T>
void combine_as(Side<T> left, Side<T> right, T divisor, std::size_t count, T* out) {
  for_slices<T>(count, [&](auto slice) HWY_ATTR {
    const auto result =
        combined<How>(left.repeats ? hn::Set(tag<T>, *left.values) : slice.load(left.values),
                      right.repeats ? hn::Set(tag<T>, *right.values) : slice.load(right.values));
    slice.store(divisor == 1 ? result : hn::Div(result, hn::Set(tag<T>, divisor)), out);
  });
}

template <class T>
void combine(Combination combination, Side<T> left, Side<T> right, T divisor, std::size_t count, T* out) {
  using enum Combination;
  switch (combination) {
    case add: return combine_as<add>(left, right, divisor, count, out);
    case subtract: return combine_as<subtract>(left, right, divisor, count, out);
    case multiply: return combine_as<multiply>(left, right, divisor, count, out);
    case maximum: return combine_as<maximum>(left, right, divisor, count, out);
    case minimum: return combine_as<minimum>(left, right, divisor, count, out);
  }
}

template <class T>
void add_scaled(const T* in, T factor, std::size_t count, T* out) {
  for_slices<T>(count, [&](auto slice) HWY_ATTR {
    slice.store(hn::MulAdd(slice.load(in), hn::Set(tag<T>, factor), slice.load(out)), out);
  });
}

template <class T>
void product(const T* a, const T* b, std::size_t count, T* out) {
  for_slices<T>(count, [&](auto slice) HWY_ATTR { slice.store(hn::Mul(slice.load(a), slice.load(b)), out); });
}

template <class T>
void blend(const T* keep, const T* admit, const T* candidate, std::size_t count, T* state) {
  for_slices<T>(count, [&](auto slice) HWY_ATTR {
    const auto kept = slice.load(keep);
    const auto admitted = admit ? slice.load(admit) : hn::Sub(hn::Set(tag<T>, 1), kept);
    slice.store(hn::MulAdd(kept, slice.load(state), hn::Mul(admitted, slice.load(candidate))), state);
  });
}

template <class T>
constexpr LayerKernels<T> table{
    window_maximum<T>,  window_sum<T>, window_dot<T>, standardize<T>, unit_length<T>, affine<T>,
    parametric_relu<T>, combine<T>,    add_scaled<T>, product<T>,     blend<T>};

}  // namespace

const LayerKernels<float>* layer_kernels_f32() { return &table<float>; }
const LayerKernels<double>* layer_kernels_f64() { return &table<double>; }

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(layer_kernels_f32);
HWY_EXPORT(layer_kernels_f64);

template <class T>
const LayerKernels<T>& LayerKernels<T>::best() {
  if constexpr (sizeof(T) == sizeof(float)) {
    return *HWY_DYNAMIC_DISPATCH(layer_kernels_f32)();
  } else {
    return *HWY_DYNAMIC_DISPATCH(layer_kernels_f64)();
  }
}

template struct LayerKernels<float>;
template struct LayerKernels<double>;

}  // namespace modelkeep::kernels
#endif
