// Each function here is a small lambda on SIMD vectors, run over an array by `map` or `fold`. Those two pad
// the last few values to a whole vector instead of finishing with scalar code, which could round differently.

#include "kernels/row_math.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/row_math.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/distance_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

/// out[i] = function(inputs[i]...), a vector at a time.
template <class Function, class... Inputs>
HWY_INLINE void map(std::size_t count, double* out, Function function, const Inputs*... inputs) {
  const Doubles d;
  std::size_t i = 0;
  for (; i + double_lanes <= count; i += double_lanes) {
    hn::StoreU(function(hn::LoadU(d, inputs + i)...), d, out + i);
  }
  if (i < count) store_first(function(load_first(d, inputs + i, count - i)...), d, out + i, count - i);
}

/// Folds the inputs, padded with zeros, into one vector that starts at zero.
template <class Function, class... Inputs>
HWY_INLINE DoubleVector fold(std::size_t count, Function function, const Inputs*... inputs) {
  const Doubles d;
  DoubleVector result = hn::Zero(d);
  std::size_t i = 0;
  for (; i + double_lanes <= count; i += double_lanes) {
    result = function(result, hn::LoadU(d, inputs + i)...);
  }
  return i < count ? function(result, load_first(d, inputs + i, count - i)...) : result;
}

HWY_INLINE double total(DoubleVector sums) { return hn::GetLane(hn::SumOfLanes(Doubles(), sums)); }

/// Whether `passes(magnitudes, limit)` holds in every lane, for all the values.
template <class T, class Test>
HWY_INLINE bool all_pass(const T* values, std::size_t count, double bound, Test passes) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  // A float is below `bound` exactly if it is below the least float that is not.
  auto least = static_cast<T>(bound);
  if (least < bound) least = std::nextafter(least, std::numeric_limits<T>::infinity());
  const auto test = [&](auto x) HWY_ATTR { return passes(hn::Abs(x), hn::Set(d, least)); };
  const auto test_at = [&](std::size_t i) HWY_ATTR { return test(hn::LoadU(d, values + i)); };
  auto passed = hn::FirstN(d, lanes);
  std::size_t i = 0;
  for (; i + 4 * lanes <= count; i += 4 * lanes) {
    passed = hn::And(passed, hn::And(hn::And(test_at(i), test_at(i + lanes)),
                                     hn::And(test_at(i + 2 * lanes), test_at(i + 3 * lanes))));
  }
  for (; i < count; i += lanes)
    passed = hn::And(passed, test(load_first(d, values + i, std::min(lanes, count - i))));
  return hn::AllTrue(d, passed);
}

template <class T>
HWY_INLINE bool check_bound(const T* values, std::size_t count, double bound, bool nan_passes) {
  if (nan_passes)
    return all_pass(values, count, bound,
                    [](auto x, auto limit) HWY_ATTR { return hn::Not(hn::Ge(x, limit)); });
  return all_pass(values, count, bound, [](auto x, auto limit) HWY_ATTR { return hn::Lt(x, limit); });
}

}  // namespace

bool check_doubles(const double* values, std::size_t count, double bound, bool nan_passes) {
  return check_bound(values, count, bound, nan_passes);
}

bool check_floats(const float* values, std::size_t count, double bound, bool nan_passes) {
  return check_bound(values, count, bound, nan_passes);
}

void widen_floats(const float* values, std::size_t count, double* out) {
  const Doubles d;
  const hn::Rebind<float, Doubles> floats;
  std::size_t i = 0;
#pragma GCC unroll 4
  for (; i + double_lanes <= count; i += double_lanes) {
    hn::StoreU(hn::PromoteTo(d, hn::LoadU(floats, values + i)), d, out + i);
  }
  for (; i < count; ++i) out[i] = values[i];
}

HWY_INLINE DoubleVector load_widened(const double* values) { return hn::LoadU(Doubles(), values); }
HWY_INLINE DoubleVector load_widened(const float* values) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), values));
}

/// The first `count` values, and zeros after them. Nothing from `end` on is read.
template <class T>
HWY_INLINE DoubleVector load_row_end(const T* values, std::size_t count, const T* end) {
  if (end - values >= static_cast<std::ptrdiff_t>(double_lanes))
    return hn::IfThenElseZero(hn::FirstN(Doubles(), count), load_widened(values));
  std::array<T, double_lanes> padded = {};
  std::copy_n(values, count, padded.begin());
  return load_widened(padded.data());
}

/// Each row has one chain of sums, so four rows go side by side to keep the multipliers busy.
template <class T>
HWY_INLINE void dot_by_fours(const StridedRows<T>& rows, const double* weights, std::size_t depth,
                             double bias, double* out, std::size_t out_stride) {
  if (rows.count == 0) return;
  const std::size_t rest = depth % double_lanes;
  const std::size_t whole = depth - rest;
  const DoubleVector last_weights = load_row_end(weights + whole, rest, weights + depth);
  const T* const end = rows.values + (rows.count - 1) * rows.stride + depth;
  const auto finish = [&](std::size_t row, DoubleVector sum) HWY_ATTR {
    const T* const values = rows.values + row * rows.stride + whole;
    if (rest > 0) sum = hn::MulAdd(load_row_end(values, rest, end), last_weights, sum);
    out[row * out_stride] = total(sum) + bias;
  };
  std::size_t row = 0;
  for (; row + 4 <= rows.count; row += 4) {
    const T* const values = rows.values + row * rows.stride;
    DoubleVector first = hn::Zero(Doubles());
    DoubleVector second = first;
    DoubleVector third = first;
    DoubleVector fourth = first;
    for (std::size_t j = 0; j < whole; j += double_lanes) {
      const DoubleVector weight = load_widened(weights + j);
      first = hn::MulAdd(load_widened(values + j), weight, first);
      second = hn::MulAdd(load_widened(values + rows.stride + j), weight, second);
      third = hn::MulAdd(load_widened(values + 2 * rows.stride + j), weight, third);
      fourth = hn::MulAdd(load_widened(values + 3 * rows.stride + j), weight, fourth);
    }
    finish(row, first);
    finish(row + 1, second);
    finish(row + 2, third);
    finish(row + 3, fourth);
  }
  for (; row < rows.count; ++row) {
    DoubleVector sum = hn::Zero(Doubles());
    for (std::size_t j = 0; j < whole; j += double_lanes)
      sum = hn::MulAdd(load_widened(rows.values + row * rows.stride + j), load_widened(weights + j), sum);
    finish(row, sum);
  }
}

void dot_each(const StridedRows<double>& rows, const double* weights, std::size_t depth, double bias,
              double* out, std::size_t out_stride) {
  dot_by_fours(rows, weights, depth, bias, out, out_stride);
}

void dot_each_float(const StridedRows<float>& rows, const double* weights, std::size_t depth, double bias,
                    double* out, std::size_t out_stride) {
  dot_by_fours(rows, weights, depth, bias, out, out_stride);
}

void scale_each(Scaling steps, const double* values, std::size_t rows, std::size_t columns,
                const double* first, const double* second, double* out) {
  using V = DoubleVector;
  const auto apply = [&](auto function, const auto*... operands) HWY_ATTR {
    for (std::size_t at = 0; at < rows * columns; at += columns)
      map(columns, out + at, function, values + at, operands...);
  };
  switch (steps) {
    case Scaling::subtract: return apply([](V x, V a) HWY_ATTR { return hn::Sub(x, a); }, first);
    case Scaling::multiply: return apply([](V x, V a) HWY_ATTR { return hn::Mul(x, a); }, first);
    case Scaling::divide: return apply([](V x, V a) HWY_ATTR { return hn::Div(x, a); }, first);
    case Scaling::subtract_divide:
      return apply([](V x, V a, V b) HWY_ATTR { return hn::Div(hn::Sub(x, a), b); }, first, second);
    case Scaling::multiply_add:
      return apply([](V x, V a, V b) HWY_ATTR { return hn::Add(hn::Mul(x, a), b); }, first, second);
  }
}

void clamp_each(double* values, std::size_t count, double low, double high) {
  const auto limit = [=](DoubleVector x) HWY_ATTR {
    return at_most(at_least(x, hn::Set(Doubles(), low)), hn::Set(Doubles(), high));
  };
  map(count, values, limit, values);
}

double norm_of(const double* values, std::size_t count, double power) {
  if (power == 1) return total(fold(count, AddMagnitude{}, values));
  if (power == 2) return std::sqrt(total(fold(count, AddFusedSquare{}, values)));
  if (std::isfinite(power)) return std::pow(total(fold(count, AddPower{power}, values)), 1 / power);
  return hn::GetLane(hn::MaxOfLanes(Doubles(), fold(count, KeepLargest{}, values)));
}

void divide_each(const double* values, std::size_t count, double divisor, double* out) {
  const auto over = [=](DoubleVector x) HWY_ATTR { return hn::Div(x, hn::Set(Doubles(), divisor)); };
  map(count, out, over, values);
}

void root_each(double* values, std::size_t count) {
  map(count, values, [](DoubleVector x) HWY_ATTR { return hn::Sqrt(x); }, values);
}

void cosine_each(double* products, const double* lengths, std::size_t count, double row_length) {
  const auto cosine = [=](DoubleVector product, DoubleVector length) HWY_ATTR {
    const DoubleVector divisor = hn::Mul(length, hn::Set(Doubles(), row_length));
    const DoubleVector tiny = hn::Set(Doubles(), std::numeric_limits<double>::epsilon());
    return hn::IfThenElseZero(hn::Gt(divisor, tiny), hn::Div(product, divisor));
  };
  map(count, products, cosine, products, lengths);
}

void center_each(double* values, const double* means, std::size_t count, double overall_mean) {
  const auto add = [](DoubleVector sum, DoubleVector x) HWY_ATTR { return hn::Add(sum, x); };
  const double shift = overall_mean - total(fold(count, add, values)) / static_cast<double>(count);
  const auto center = [=](DoubleVector x, DoubleVector mean)
                          HWY_ATTR { return hn::Add(hn::Sub(x, mean), hn::Set(Doubles(), shift)); };
  map(count, values, center, values, means);
}

void exp_each(double* values, std::size_t count, double gamma) {
  const auto grow = [=](DoubleVector x)
                        HWY_ATTR { return vector_exp(Doubles(), hn::Mul(x, hn::Set(Doubles(), gamma))); };
  map(count, values, grow, values);
}

void power_each(double* values, std::size_t count, double gamma, double offset, unsigned degree) {
  const auto raise = [=](DoubleVector x) HWY_ATTR {
    const DoubleVector scaled = hn::Mul(x, hn::Set(Doubles(), gamma));
    return AddPower::whole_power(hn::Add(scaled, hn::Set(Doubles(), offset)), degree);
  };
  map(count, values, raise, values);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(check_doubles);
HWY_EXPORT(check_floats);
HWY_EXPORT(widen_floats);
HWY_EXPORT(dot_each);
HWY_EXPORT(dot_each_float);
HWY_EXPORT(scale_each);
HWY_EXPORT(clamp_each);
HWY_EXPORT(norm_of);
HWY_EXPORT(divide_each);
HWY_EXPORT(root_each);
HWY_EXPORT(cosine_each);
HWY_EXPORT(center_each);
HWY_EXPORT(exp_each);
HWY_EXPORT(power_each);

bool all_below(const double* values, std::size_t count, double bound) {
  return HWY_DYNAMIC_DISPATCH(check_doubles)(values, count, bound, /*nan_passes=*/false);
}

bool none_reaches(const double* values, std::size_t count, double bound) {
  return HWY_DYNAMIC_DISPATCH(check_doubles)(values, count, bound, /*nan_passes=*/true);
}

bool all_below(const float* values, std::size_t count, double bound) {
  return HWY_DYNAMIC_DISPATCH(check_floats)(values, count, bound, /*nan_passes=*/false);
}

bool none_reaches(const float* values, std::size_t count, double bound) {
  return HWY_DYNAMIC_DISPATCH(check_floats)(values, count, bound, /*nan_passes=*/true);
}

void widen(const float* values, std::size_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(widen_floats)(values, count, out);
}

void dot_rows(const StridedRows<double>& rows, const double* weights, std::size_t depth, double bias,
              double* out, std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(dot_each)(rows, weights, depth, bias, out, out_stride);
}

void dot_rows(const StridedRows<float>& rows, const double* weights, std::size_t depth, double bias,
              double* out, std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(dot_each_float)(rows, weights, depth, bias, out, out_stride);
}

void scale_rows(Scaling steps, const double* values, std::size_t rows, std::size_t columns,
                const double* first, const double* second, double* out) {
  HWY_DYNAMIC_DISPATCH(scale_each)(steps, values, rows, columns, first, second, out);
}

void clamp(double* values, std::size_t count, double low, double high) {
  HWY_DYNAMIC_DISPATCH(clamp_each)(values, count, low, high);
}

double row_norm(const double* values, std::size_t count, double power) {
  return HWY_DYNAMIC_DISPATCH(norm_of)(values, count, power);
}

void divide(const double* values, std::size_t count, double divisor, double* out) {
  HWY_DYNAMIC_DISPATCH(divide_each)(values, count, divisor, out);
}

void square_roots(double* values, std::size_t count) { HWY_DYNAMIC_DISPATCH(root_each)(values, count); }

void to_cosines(double* products, const double* lengths, std::size_t count, double row_length) {
  HWY_DYNAMIC_DISPATCH(cosine_each)(products, lengths, count, row_length);
}

void center_kernel_row(double* values, const double* means, std::size_t count, double overall_mean) {
  HWY_DYNAMIC_DISPATCH(center_each)(values, means, count, overall_mean);
}

void scaled_exp(double* values, std::size_t count, double gamma) {
  HWY_DYNAMIC_DISPATCH(exp_each)(values, count, gamma);
}

void scaled_power(double* values, std::size_t count, double gamma, double offset, unsigned degree) {
  HWY_DYNAMIC_DISPATCH(power_each)(values, count, gamma, offset, degree);
}

}  // namespace modelkeep::kernels
#endif
