// Highway's functions hold only within a range. A lane outside it, which is rare in real data, gets the C
// library's result instead, so the other lanes pay only for one comparison.

#include "kernels/elementary.h"

#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementary.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;

template <class Function>
HWY_INLINE void replace_each(std::span<double> values, Function function) {
  const Tag d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t rest = values.size() % lanes;
  double* const last = values.data() + (values.size() - rest);
  // The last few values go through a padded copy, so that one loop serves all, and is compiled only once.
  HWY_ALIGN double padded[hn::MaxLanes(Tag())] = {};
  if (rest > 0)
    hn::Store(hn::IfThenElse(hn::FirstN(d, rest), load_first(d, last, rest), hn::Set(d, 1)), d, padded);
  for (double* next = values.data(); next != last || rest > 0; next += lanes) {
    double* const place = next == last ? padded : next;
    hn::StoreU(function(hn::LoadU(d, place)), d, place);
    if (next == last) return store_first(hn::Load(d, padded), d, last, rest);
  }
}

/// Where a vector function holds, ends excluded, and the function to use elsewhere.
struct Domain {
  double low;
  double high;
  double (*elsewhere)(double);
};

HWY_NOINLINE Vector mend_lanes(Vector x, Vector results, const Domain& domain) {
  HWY_ALIGN double given[hn::MaxLanes(Tag())];
  HWY_ALIGN double mended[hn::MaxLanes(Tag())];
  hn::Store(x, Tag(), given);
  hn::Store(results, Tag(), mended);
  for (std::size_t lane = 0; lane < hn::Lanes(Tag()); ++lane) {
    if (!(given[lane] > domain.low && given[lane] < domain.high))
      mended[lane] = domain.elsewhere(given[lane]);
  }
  return hn::Load(Tag(), mended);
}

template <class Function>
HWY_INLINE void replace_within(std::span<double> values, const Domain& domain, Function function) {
  replace_each(values, [&](Vector x) HWY_ATTR {
    const Tag d;
    const auto inside = hn::And(hn::Gt(x, hn::Set(d, domain.low)), hn::Lt(x, hn::Set(d, domain.high)));
    const Vector results = function(hn::IfThenElse(inside, x, hn::Set(d, 1)));
    return hn::AllTrue(d, inside) ? results : mend_lanes(x, results, domain);
  });
}

/// For an odd function, whose result at a zero must have that zero's sign.
HWY_INLINE Vector keep_zeros(Vector x, Vector results) {
  return hn::IfThenElse(hn::Eq(x, hn::Zero(Tag())), x, results);
}

}  // namespace

void evaluate_lanes(Elementary function, std::span<double> values) {
  constexpr double least = std::numeric_limits<double>::min();
  constexpr double most = std::numeric_limits<double>::max();
  constexpr double angle = 39000;
  const Tag d;
  using V = Vector;
  switch (function) {
    case Elementary::log:
      return replace_within(values, {least, most, std::log}, [d](V x) HWY_ATTR { return hn::Log(d, x); });
    case Elementary::log1p:
      return replace_within(values, {-1, most, std::log1p}, [d](V x) HWY_ATTR { return hn::Log1p(d, x); });
    case Elementary::log2:
      return replace_within(values, {least, most, std::log2}, [d](V x) HWY_ATTR { return hn::Log2(d, x); });
    case Elementary::log10:
      return replace_within(values, {least, most, std::log10}, [d](V x) HWY_ATTR { return hn::Log10(d, x); });
    case Elementary::exp: return replace_each(values, [d](V x) HWY_ATTR { return vector_exp(d, x); });
    case Elementary::expm1:
      return replace_within(values, {-most, 80, std::expm1},
                            [d](V x) HWY_ATTR { return keep_zeros(x, vector_expm1(d, x)); });
    case Elementary::sin:
      return replace_within(values, {-angle, angle, std::sin}, [d](V x) HWY_ATTR { return hn::Sin(d, x); });
    case Elementary::cos:
      return replace_within(values, {-angle, angle, std::cos}, [d](V x) HWY_ATTR { return hn::Cos(d, x); });
    case Elementary::tanh: return replace_each(values, [d](V x) HWY_ATTR { return vector_tanh(d, x); });
    case Elementary::sqrt: return replace_each(values, [](V x) HWY_ATTR { return hn::Sqrt(x); });
    case Elementary::floor: return replace_each(values, [](V x) HWY_ATTR { return hn::Floor(x); });
    case Elementary::ceil: return replace_each(values, [](V x) HWY_ATTR { return hn::Ceil(x); });
    case Elementary::trunc: return replace_each(values, [](V x) HWY_ATTR { return hn::Trunc(x); });
    case Elementary::rint: return replace_each(values, [](V x) HWY_ATTR { return hn::Round(x); });
  }
}

void root_floats(std::span<const float> values, double* out) {
  const hn::ScalableTag<float> d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= values.size(); i += hn::Lanes(d)) {
    HWY_ALIGN float roots[hn::MaxLanes(d)];
    hn::Store(hn::Sqrt(hn::LoadU(d, values.data() + i)), d, roots);
    for (std::size_t j = 0; j < hn::Lanes(d); j += hn::Lanes(Tag()))
      hn::StoreU(hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<float, Tag>(), roots + j)), Tag(), out + i + j);
  }
  for (; i < values.size(); ++i) out[i] = std::sqrt(values[i]);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(evaluate_lanes);
HWY_EXPORT(root_floats);

void evaluate_each(Elementary function, std::span<double> values) {
  HWY_DYNAMIC_DISPATCH(evaluate_lanes)(function, values);
}

void widened_roots(std::span<const float> values, double* out) {
  HWY_DYNAMIC_DISPATCH(root_floats)(values, out);
}

}  // namespace modelkeep::kernels
#endif
