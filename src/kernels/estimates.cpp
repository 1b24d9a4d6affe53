#include "kernels/estimates.h"

#include <algorithm>
#include <cstdint>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/estimates.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

template <class D>
HWY_INLINE hn::TFromD<D> sum_of_lanes(D d, hn::Vec<D> values) {
  return hn::GetLane(hn::SumOfLanes(d, values));
}

/// A vector of floats, or of doubles that are rounded only after the subtraction, minus one of `center`.
template <class D, class T>
HWY_INLINE hn::Vec<D> difference(D d, const T* values, const float* center) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::Sub(hn::LoadU(d, values), hn::LoadU(d, center));
  } else {
    const hn::Rebind<double, D> wide;
    return hn::DemoteTo(d, hn::Sub(hn::LoadU(wide, values), hn::PromoteTo(wide, hn::LoadU(d, center))));
  }
}

/// The rows must be at least one vector wide.
template <bool WithSquares, class D, class T>
HWY_INLINE void center_rows(D d, const StridedRows<T>& rows, const float* center, float* out,
                            float* squares) {
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t width = rows.stride;
  const std::size_t count = rows.count;
  // A row's last vector overlaps the one before it, and these lanes are the ones that it repeats.
  const std::size_t last = width - lanes;
  const auto repeated = hn::FirstN(d, hwy::RoundUpTo(width, lanes) - width);
  const T* values = rows.values;
  for (std::size_t row = 0; row < count; ++row, values += width, out += width) {
    auto sum = hn::Zero(d);
    for (std::size_t j = 0; j < last; j += lanes) {
      const auto moved = difference(d, values + j, center + j);
      hn::StoreU(moved, d, out + j);
      if constexpr (WithSquares) sum = hn::MulAdd(moved, moved, sum);
    }
    const auto moved = difference(d, values + last, center + last);
    hn::StoreU(moved, d, out + last);
    if constexpr (WithSquares)
      squares[row] = sum_of_lanes(d, hn::MulAdd(hn::IfThenZeroElse(repeated, moved), moved, sum));
  }
}

/// Uses the widest vector, of at most `Lanes` lanes, that fits in a row.
template <std::size_t Lanes, class T>
HWY_INLINE void center_any(const StridedRows<T>& rows, const float* center, float* out, float* squares) {
  if constexpr (Lanes > 1) {
    if (rows.stride < Lanes) return center_any<Lanes / 2>(rows, center, out, squares);
  }
  const hn::CappedTag<float, Lanes> d;
  if (squares != nullptr) return center_rows<true>(d, rows, center, out, squares);
  center_rows<false>(d, rows, center, out, squares);
}

/// 2^x, for x from `least_exponent` to 100. The series stops at its fifth power, and the first term that it
/// leaves out is at most (ln 2 / 2)^6 / 6!, or 2.4e-6. That and rounding stay within `power_error`.
template <class D, class V>
HWY_INLINE V rough_power_of_two(D d, V x) {
  const V shifter = hn::Set(d, exp_detail::Constants<float>::shifter);
  const V shifted = hn::Add(x, shifter);
  const V r = hn::Sub(x, hn::Sub(shifted, shifter));
  V series = hn::Set(d, 1.3333558146e-3F);
#pragma GCC unroll 5
  for (const float coefficient : {9.6181291076e-3F, 5.5504108665e-2F, 0.24022650696F, 0.69314718056F, 1.0F})
    series = hn::MulAdd(series, r, hn::Set(d, coefficient));
  return hn::Mul(series, exp_detail::power_of_two(d, shifted));
}

template <class D>
HWY_INLINE void weigh_rows(D d, const Exponents& exponents, const StridedRows<float>& weights, double* sums,
                           std::size_t sums_stride) {
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t columns = exponents.columns;
  const float* const first_weights = weights.values;
  const float* const second_weights = weights.values + weights.stride;
  for (std::size_t row = 0; row < exponents.rows; ++row, sums += sums_stride) {
    float* const values = exponents.values + row * columns;
    const auto shift = hn::Set(d, exponents.shifts[row]);
    auto first = hn::Zero(d);
    auto second = hn::Zero(d);
    for (std::size_t j = 0; j < columns; j += lanes) {
      const auto exponent = hn::Max(hn::Add(hn::LoadU(d, values + j), shift), hn::Set(d, least_exponent));
      const auto power = rough_power_of_two(d, exponent);
      hn::StoreU(power, d, values + j);
      first = hn::MulAdd(power, hn::LoadU(d, first_weights + j), first);
      second = hn::MulAdd(power, hn::LoadU(d, second_weights + j), second);
    }
    sums[0] += sum_of_lanes(d, first);
    sums[1] += sum_of_lanes(d, second);
    for (std::size_t k = 2; k < weights.count; ++k) {
      auto sum = hn::Zero(d);
      for (std::size_t j = 0; j < columns; j += lanes)
        sum = hn::MulAdd(hn::LoadU(d, values + j), hn::LoadU(d, first_weights + k * weights.stride + j), sum);
      sums[k] += sum_of_lanes(d, sum);
    }
  }
}

template <class D>
HWY_INLINE void find_in_rows(D d, const StridedRows<float>& rows, const float* margins, std::size_t* out) {
  const hn::RebindToUnsigned<D> whole;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t columns = rows.stride;
  const std::size_t count = rows.count;
  const auto first_marks = hn::Iota(whole, static_cast<std::uint32_t>(columns));
  const auto step = hn::Set(whole, static_cast<std::uint32_t>(lanes));
  const float* values = rows.values;
  for (std::size_t row = 0; row < count; ++row, values += columns) {
    auto least = hn::LoadU(d, values);
    for (std::size_t j = lanes; j < columns; j += lanes) least = hn::Min(least, hn::LoadU(d, values + j));
    const auto limit = hn::Add(hn::MinOfLanes(d, least), hn::Set(d, margins[row]));
    // Each value within the limit adds `columns` plus its position. So a total below twice `columns` shows
    // both that there was only one, and which.
    auto total = hn::Zero(whole);
    auto marks = first_marks;
    for (std::size_t j = 0; j < columns; j += lanes, marks = hn::Add(marks, step)) {
      const auto is_within = hn::RebindMask(whole, hn::Le(hn::LoadU(d, values + j), limit));
      total = hn::Add(total, hn::IfThenElseZero(is_within, marks));
    }
    const std::size_t position = std::size_t{sum_of_lanes(whole, total)} - columns;
    const bool is_clear = position < columns && margins[row] <= std::numeric_limits<float>::max();
    out[row] = is_clear ? position : no_clear_minimum;
  }
}

using WidestFloats = hn::CappedTag<float, 2 * estimate_padding>;
using PaddedFloats = hn::CappedTag<float, estimate_padding>;

}  // namespace

void center_floats(const StridedRows<float>& rows, const float* center, float* out, float* squares) {
  center_any<hn::MaxLanes(hn::ScalableTag<float>())>(rows, center, out, squares);
}

void center_doubles(const StridedRows<double>& rows, const float* center, float* out, float* squares) {
  center_any<hn::MaxLanes(hn::ScalableTag<double>())>(rows, center, out, squares);
}

void find_clear_minimums(const StridedRows<float>& rows, const float* margins, std::size_t* out) {
  if (rows.stride % hn::Lanes(WidestFloats()) == 0) return find_in_rows(WidestFloats(), rows, margins, out);
  find_in_rows(PaddedFloats(), rows, margins, out);
}

void add_weighed_powers(const Exponents& exponents, const StridedRows<float>& weights, double* sums,
                        std::size_t sums_stride) {
  if (exponents.columns % hn::Lanes(WidestFloats()) == 0)
    return weigh_rows(WidestFloats(), exponents, weights, sums, sums_stride);
  weigh_rows(PaddedFloats(), exponents, weights, sums, sums_stride);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(center_floats);
HWY_EXPORT(center_doubles);
HWY_EXPORT(find_clear_minimums);
HWY_EXPORT(add_weighed_powers);

void center_as_floats(const StridedRows<float>& rows, const float* center, float* out, float* squares) {
  HWY_DYNAMIC_DISPATCH(center_floats)(rows, center, out, squares);
}

void center_as_floats(const StridedRows<double>& rows, const float* center, float* out, float* squares) {
  HWY_DYNAMIC_DISPATCH(center_doubles)(rows, center, out, squares);
}

void clear_minimums(const StridedRows<float>& rows, const float* margins, std::size_t* out) {
  HWY_DYNAMIC_DISPATCH(find_clear_minimums)(rows, margins, out);
}

void weigh_powers(const Exponents& exponents, const StridedRows<float>& weights, double* sums,
                  std::size_t sums_stride) {
  HWY_DYNAMIC_DISPATCH(add_weighed_powers)(exponents, weights, sums, sums_stride);
}

}  // namespace modelkeep::kernels
#endif
