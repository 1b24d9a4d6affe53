// exp, tanh and the sigmoid on SIMD vectors of floats or doubles, and loads and stores of part of a vector.
// All the functions rest on exp: x is split into n ln 2 + r with a whole n and a small r, exp(r) comes from a
// short Taylor series, and 2^n is made by writing n into the exponent bits.
//
// Highway includes this header again for each instruction set, and flips HWY_TARGET_TOGGLE each time. The
// guard below flips with it, where `#pragma once` would let only the first one through.
#if defined(MODELKEEP_KERNELS_VECTOR_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MODELKEEP_KERNELS_VECTOR_MATH_INL_H
#undef MODELKEEP_KERNELS_VECTOR_MATH_INL_H
#else
#define MODELKEEP_KERNELS_VECTOR_MATH_INL_H
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <limits>
#include <numbers>

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// Loads `count` values, at most a vector's worth, and zeros the other lanes.
template <class D>
HWY_INLINE hn::Vec<D> load_first(D d, const hn::TFromD<D>* from, std::size_t count) {
#if HWY_TARGET <= HWY_AVX3 && !HWY_MEM_OPS_MIGHT_FAULT
  return hn::MaskedLoad(hn::FirstN(d, count), d, from);
#else
  // Without masks, the values are taken as a half of a vector, a quarter and so on.
  constexpr std::size_t lanes = hn::MaxLanes(D());
  if (count == lanes) return hn::LoadU(d, from);
#if HWY_TARGET != HWY_SCALAR
  if constexpr (lanes > 1) {
    const hn::Half<D> half;
    const std::size_t whole = count < lanes / 2 ? 0 : lanes / 2;
    const auto rest = load_first(half, from + whole, count - whole);
    return whole == 0 ? hn::Combine(d, hn::Zero(half), rest) : hn::Combine(d, rest, hn::LoadU(half, from));
  }
#endif
  return hn::Zero(d);
#endif
}

/// Stores the first `count` lanes and touches no memory beyond them.
template <class D>
HWY_INLINE void store_first(hn::Vec<D> values, D d, hn::TFromD<D>* to, std::size_t count) {
#if HWY_TARGET <= HWY_AVX3 && !HWY_MEM_OPS_MIGHT_FAULT
  hn::BlendedStore(values, hn::FirstN(d, count), d, to);
#else
  constexpr std::size_t lanes = hn::MaxLanes(D());
  if (count == lanes) return hn::StoreU(values, d, to);
#if HWY_TARGET != HWY_SCALAR
  if constexpr (lanes > 1) {
    const hn::Half<D> half;
    auto rest = hn::LowerHalf(half, values);
    const std::size_t whole = count < lanes / 2 ? 0 : lanes / 2;
    if (whole > 0) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, values);
    }
    store_first(rest, half, to + whole, count - whole);
  }
#endif
#endif
}

/// Unlike Min and Max, whose treatment of NaN varies by target, these always keep it.
template <class V>
HWY_INLINE V at_most(V x, V limit) {
  return hn::IfThenElse(hn::Gt(x, limit), limit, x);
}

template <class V>
HWY_INLINE V at_least(V x, V limit) {
  return hn::IfThenElse(hn::Lt(x, limit), limit, x);
}

namespace exp_detail {

template <class T>
struct Constants;

template <>
struct Constants<float> {
  // Adding this rounds to a whole number and leaves its biased exponent in the low bits.
  static constexpr float shifter = 0x1.8p23F + 127;
  // ln 2 in two parts. The first has so few bits that multiplying it by n is exact.
  static constexpr float ln2_high = 0x1.62e4p-1F;
  static constexpr float ln2_low = 1.4286068203094173e-6F;
  // Beyond these, exp is 0 or infinite.
  static constexpr float underflow = -105;
  static constexpr float overflow = 89;
  static constexpr int degree = 7;
};

template <>
struct Constants<double> {
  static constexpr double shifter = 0x1.8p52 + 1023;
  static constexpr double ln2_high = 0x1.62e42feep-1;
  static constexpr double ln2_low = 1.9082149292705877e-10;
  static constexpr double underflow = -746;
  static constexpr double overflow = 710;
  static constexpr int degree = 13;
};

constexpr double inverse_factorial(int n) { return n <= 1 ? 1 : inverse_factorial(n - 1) / n; }

/// The Taylor series of exp from term `Power` on, divided by r^Power.
template <int Power, class D, class V>
HWY_INLINE V series_from(D d, V r) {
  using T = hn::TFromD<D>;
  constexpr auto coefficient = static_cast<T>(inverse_factorial(Power));
  if constexpr (Power == Constants<T>::degree) {
    return hn::Set(d, coefficient);
  } else {
    return hn::MulAdd(series_from<Power + 1>(d, r), r, hn::Set(d, coefficient));
  }
}

/// 2^n, given n + shifter.
template <class D, class V>
HWY_INLINE V power_of_two(D d, V shifted) {
  constexpr int mantissa_bits = std::numeric_limits<hn::TFromD<D>>::digits - 1;
  const hn::RebindToUnsigned<D> bits;
  return hn::BitCast(d, hn::ShiftLeft<mantissa_bits>(hn::BitCast(bits, shifted)));
}

/// Splits x into n ln 2 + r. Returns exp(r) - 1 and sets `shifted` to n + shifter.
template <class D, class V>
HWY_INLINE V reduced_expm1(D d, V x, V& shifted) {
  using T = hn::TFromD<D>;
  const V shifter = hn::Set(d, Constants<T>::shifter);
  shifted = hn::MulAdd(x, hn::Set(d, std::numbers::log2e_v<T>), shifter);
  const V n = hn::Sub(shifted, shifter);
  V r = hn::NegMulAdd(n, hn::Set(d, Constants<T>::ln2_high), x);
  r = hn::NegMulAdd(n, hn::Set(d, Constants<T>::ln2_low), r);
  return hn::MulAdd(hn::Mul(r, r), series_from<2>(d, r), r);
}

}  // namespace exp_detail

template <class D, class V>
HWY_INLINE V vector_exp(D d, V x) {
  using Constants = exp_detail::Constants<hn::TFromD<D>>;
  x = at_least(at_most(x, hn::Set(d, Constants::overflow)), hn::Set(d, Constants::underflow));
  V shifted;
  const V mantissa = hn::Add(exp_detail::reduced_expm1(d, x, shifted), hn::Set(d, 1));
  // 2^n is applied in two halves, so that results overflow and underflow as they should.
  const V shifter = hn::Set(d, Constants::shifter);
  const V half = hn::MulAdd(hn::Sub(shifted, shifter), hn::Set(d, 0.5), shifter);
  const V rest = hn::Add(hn::Sub(shifted, half), shifter);
  return hn::Mul(hn::Mul(mantissa, exp_detail::power_of_two(d, half)), exp_detail::power_of_two(d, rest));
}

/// exp(x) - 1 for x up to 80.
template <class D, class V>
HWY_INLINE V vector_expm1(D d, V x) {
  V shifted;
  const V fraction = exp_detail::reduced_expm1(d, at_least(x, hn::Set(d, -40)), shifted);
  const V scale = exp_detail::power_of_two(d, shifted);
  return hn::MulAdd(fraction, scale, hn::Sub(scale, hn::Set(d, 1)));
}

/// With e = exp(-2|x|) - 1, tanh |x| is -e / (e + 2). This form cannot overflow, and stays accurate near 0.
template <class D, class V>
HWY_INLINE V vector_tanh(D d, V x) {
  const V grown = vector_expm1(d, hn::Mul(hn::Abs(x), hn::Set(d, -2)));
  return hn::CopySign(hn::Div(grown, hn::Add(grown, hn::Set(d, 2))), x);
}

template <class D, class V>
HWY_INLINE V vector_sigmoid(D d, V x) {
  const V one = hn::Set(d, 1);
  const V small = vector_exp(d, hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, hn::Zero(d)), small, one), hn::Add(one, small));
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
