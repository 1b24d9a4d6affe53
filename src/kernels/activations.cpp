#include "kernels/activations.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/activations.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

template <Function F, class D, class V>
HWY_INLINE V evaluate(D d, V x, V alpha) {
  using T = hn::TFromD<D>;
  const V zero = hn::Zero(d);
  if constexpr (F == Function::relu) {
    return at_least(x, zero);
  } else if constexpr (F == Function::relu_nan_to_zero) {
    return hn::IfThenElseZero(hn::Gt(x, zero), x);
  } else if constexpr (F == Function::leaky_relu) {
    return hn::IfThenElse(hn::Lt(x, zero), hn::Mul(alpha, x), x);
  } else if constexpr (F == Function::elu) {
    return hn::IfThenElse(hn::Lt(x, zero), hn::Mul(alpha, vector_expm1(d, at_most(x, zero))), x);
  } else if constexpr (F == Function::selu) {
    const V unscaled = evaluate<Function::elu>(d, x, hn::Set(d, T(1.6732632423543772)));
    return hn::Mul(unscaled, hn::Set(d, T(1.0507009873554805)));
  } else if constexpr (F == Function::sigmoid) {
    return vector_sigmoid(d, x);
  } else if constexpr (F == Function::hard_sigmoid) {
    const V six = hn::Set(d, 6);
    return hn::Div(at_most(at_least(hn::Add(x, hn::Set(d, 3)), zero), six), six);
  } else if constexpr (F == Function::tanh) {
    return vector_tanh(d, x);
  } else if constexpr (F == Function::softplus) {
    // Log1p is not defined for NaN; the other term carries it.
    const V small = vector_exp(d, hn::Neg(hn::Abs(x)));
    return hn::Add(at_least(x, zero), hn::Log1p(d, hn::IfThenElseZero(hn::Gt(small, zero), small)));
  } else if constexpr (F == Function::softsign) {
    return hn::Div(x, hn::Add(hn::Abs(x), hn::Set(d, 1)));
  } else if constexpr (F == Function::silu) {
    return hn::Mul(x, vector_sigmoid(d, x));
  } else if constexpr (F == Function::mish) {
    return hn::Mul(x, vector_tanh(d, evaluate<Function::softplus>(d, x, alpha)));
  } else if constexpr (F == Function::gelu_tanh) {
    const V cubic = hn::MulAdd(hn::Mul(x, x), hn::Mul(x, hn::Set(d, T(0.044715))), x);
    return hn::Mul(x, vector_sigmoid(d, hn::Mul(cubic, hn::Set(d, T(1.5957691216057308)))));
  } else if constexpr (F == Function::clamp) {
    return at_most(at_least(x, hn::Neg(alpha)), alpha);
  } else {
    static_assert(F == Function::exp);
    return vector_exp(d, x);
  }
}

template <Function F, class T>
HWY_NOINLINE void apply(T* values, std::size_t count, double alpha) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  const auto alphas = hn::Set(d, static_cast<T>(alpha));
  for (; count >= lanes; values += lanes, count -= lanes) {
    hn::StoreU(evaluate<F>(d, hn::LoadU(d, values), alphas), d, values);
  }
  if (count > 0) store_first(evaluate<F>(d, load_first(d, values, count), alphas), d, values, count);
}

template <class T>
void apply_gelu(T* values, std::size_t count) {
  for (T& x : std::span(values, count)) x *= T(0.5) * std::erfc(-x / std::numbers::sqrt2_v<T>);
}

template <class T>
void activate_any(Activation activation, T* values, std::size_t count) {
  using enum Function;
  const double alpha = activation.alpha;
  switch (activation.function) {
    case identity: return;
    case relu: return apply<relu>(values, count, alpha);
    case relu_nan_to_zero: return apply<relu_nan_to_zero>(values, count, alpha);
    case leaky_relu: return apply<leaky_relu>(values, count, alpha);
    case elu: return apply<elu>(values, count, alpha);
    case selu: return apply<selu>(values, count, alpha);
    case sigmoid: return apply<sigmoid>(values, count, alpha);
    case hard_sigmoid: return apply<hard_sigmoid>(values, count, alpha);
    case tanh: return apply<tanh>(values, count, alpha);
    case softplus: return apply<softplus>(values, count, alpha);
    case softsign: return apply<softsign>(values, count, alpha);
    case silu: return apply<silu>(values, count, alpha);
    case mish: return apply<mish>(values, count, alpha);
    case gelu: return apply_gelu(values, count);
    case gelu_tanh: return apply<gelu_tanh>(values, count, alpha);
    case clamp: return apply<clamp>(values, count, alpha);
    case exp: return apply<exp>(values, count, alpha);
  }
}

template <class T>
void subtract_maximum(T* row, std::size_t count) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t whole = count - count % lanes;
  const auto lowest = hn::Set(d, -std::numeric_limits<T>::infinity());
  const auto tail = load_first(d, row + whole, count - whole);
  auto top = hn::IfThenElse(hn::FirstN(d, count - whole), tail, lowest);
  for (std::size_t i = 0; i < whole; i += lanes) top = hn::Max(top, hn::LoadU(d, row + i));
  top = hn::MaxOfLanes(d, top);
  for (std::size_t i = 0; i < whole; i += lanes) {
    hn::StoreU(hn::Sub(hn::LoadU(d, row + i), top), d, row + i);
  }
  store_first(hn::Sub(tail, top), d, row + whole, count - whole);
}

template <class T>
void divide_by_sum(T* row, std::size_t count) {
  const hn::ScalableTag<T> d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t whole = count - count % lanes;
  const auto tail = load_first(d, row + whole, count - whole);
  auto sum = tail;
  for (std::size_t i = 0; i < whole; i += lanes) sum = hn::Add(sum, hn::LoadU(d, row + i));
  sum = hn::SumOfLanes(d, sum);
  for (std::size_t i = 0; i < whole; i += lanes) {
    hn::StoreU(hn::Div(hn::LoadU(d, row + i), sum), d, row + i);
  }
  store_first(hn::Div(tail, sum), d, row + whole, count - whole);
}

template <class T>
void softmax_any(T* values, std::size_t rows, std::size_t columns) {
  if (columns == 0) return;
  // Short rows share one pass of exp, so that its vectors are full.
  const std::size_t group = std::max<std::size_t>(1, 2048 / columns);
  for (std::size_t first = 0; first < rows; first += group) {
    const std::size_t count = std::min(group, rows - first);
    T* block = values + first * columns;
    for (std::size_t row = 0; row < count; ++row) subtract_maximum(block + row * columns, columns);
    apply<Function::exp>(block, count * columns, 0);
    for (std::size_t row = 0; row < count; ++row) divide_by_sum(block + row * columns, columns);
  }
}

}  // namespace

void activate_f32(Activation activation, float* values, std::size_t count) {
  activate_any(activation, values, count);
}
void activate_f64(Activation activation, double* values, std::size_t count) {
  activate_any(activation, values, count);
}
void softmax_f32(float* values, std::size_t rows, std::size_t columns) { softmax_any(values, rows, columns); }
void softmax_f64(double* values, std::size_t rows, std::size_t columns) {
  softmax_any(values, rows, columns);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(activate_f32);
HWY_EXPORT(activate_f64);
HWY_EXPORT(softmax_f32);
HWY_EXPORT(softmax_f64);

void activate(Activation activation, float* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(activate_f32)(activation, values, count);
}
void activate(Activation activation, double* values, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(activate_f64)(activation, values, count);
}
void softmax_rows(float* values, std::size_t rows, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(softmax_f32)(values, rows, columns);
}
void softmax_rows(double* values, std::size_t rows, std::size_t columns) {
  HWY_DYNAMIC_DISPATCH(softmax_f64)(values, rows, columns);
}

}  // namespace modelkeep::kernels
#endif
