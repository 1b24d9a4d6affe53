// The tanh here differs from `vector_tanh`, whose long series makes each vector wait on a chain of a dozen
// multiplications. With -2|x| = n ln 2 + r, the Padé approximant of degree 6 gives exp(r) as
// (even + odd) / (even - odd), to 2e-19, where those are short polynomials. Its division then merges with the
// one that tanh needs anyway.

#include "kernels/leaky_tanh.h"

#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/leaky_tanh.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;

HWY_INLINE Vector rational_tanh(Vector x) {
  using Constants = exp_detail::Constants<double>;
  const Tag d;
  const auto all = [d](double value) HWY_ATTR { return hn::Set(d, value); };
  // Beyond 20, tanh rounds to 1. Halving the constants spares doubling x, so `half` is -r / 2.
  const Vector size = at_most(hn::Abs(x), all(20));
  const Vector shifted = hn::MulAdd(size, all(-2 * std::numbers::log2e), all(Constants::shifter));
  const Vector n = hn::Sub(shifted, all(Constants::shifter));
  const Vector half =
      hn::MulAdd(n, all(Constants::ln2_low / 2), hn::MulAdd(n, all(Constants::ln2_high / 2), size));
  const Vector square = hn::Mul(half, half);
  const Vector even =
      hn::MulAdd(hn::MulAdd(hn::Add(square, all(210)), square, all(4725)), square, all(10395));
  const Vector odd = hn::Mul(hn::MulAdd(hn::MulAdd(square, all(21), all(1260)), square, all(10395)), half);
  const Vector power = exp_detail::power_of_two(d, shifted);
  const Vector less = hn::Sub(all(1), power);
  const Vector more = hn::Add(all(1), power);
  return hn::CopySignToAbs(
      hn::Div(hn::MulAdd(odd, more, hn::Mul(even, less)), hn::MulAdd(odd, less, hn::Mul(even, more))), x);
}

HWY_INLINE Vector leaked(Vector drive, Vector leak, Vector old) {
  return hn::MulAdd(leak, rational_tanh(drive), hn::Mul(hn::Sub(hn::Set(Tag(), 1), leak), old));
}

}  // namespace

void leaky_tanh_f64(const double* drive, const double* leak, const double* old, double* out,
                    std::size_t count) {
  const Tag d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    hn::StoreU(leaked(hn::LoadU(d, drive + i), hn::LoadU(d, leak + i), hn::LoadU(d, old + i)), d, out + i);
  if (const std::size_t left = count - i; left > 0) {
    store_first(
        leaked(load_first(d, drive + i, left), load_first(d, leak + i, left), load_first(d, old + i, left)),
        d, out + i, left);
  }
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(leaky_tanh_f64);

void leaky_tanh(const double* drive, const double* leak, const double* old, double* out, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(leaky_tanh_f64)(drive, leak, old, out, count);
}

// An x86 processor that lacks this instruction skips it.
#if HWY_ARCH_X86
[[gnu::target("prfchw")]]
#endif
void prepare_to_write(double* values, std::size_t count) {
  constexpr std::size_t per_line = 64 / sizeof(double);
  for (std::size_t i = 0; i < count; i += per_line) __builtin_prefetch(values + i, 1);
}

}  // namespace modelkeep::kernels
#endif
