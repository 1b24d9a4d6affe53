#include "models/mapping/functions.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "kernels/activations.h"
#include "models/cell_types.h"

namespace modelkeep::mapping {
namespace {

using kernels::Elementary;

/// NumPy calls the C library's function for floats on float32 and float16, which may differ in the last bit
/// from the rounded result for doubles.
template <class Function>
void call_library(const Call& call, Function function) {
  if (is_narrow_float(call.working)) {
    for (double& x : call.cells) x = function(static_cast<float>(x));
  } else {
    for (double& x : call.cells) x = function(x);
  }
}

template <double (*Wide)(double), float (*Narrow)(float)>
void library(const Call& call) {
  const bool is_narrow = is_narrow_float(call.working);
  for (double& x : call.cells) x = is_narrow ? Narrow(static_cast<float>(x)) : Wide(x);
}

template <Elementary Function>
void elementary(const Call& call) {
  apply_elementary(Function, call);
}

/// `Function` takes a cell and the operand.
template <double (*Function)(double, double)>
void each(const Call& call) {
  const double operand = call.operand;
  for (double& x : call.cells) x = Function(x, operand);
}

double sum_of(double x, double operand) { return x + operand; }
double difference_of(double x, double operand) { return x - operand; }
double difference_from(double x, double operand) { return operand - x; }
double product_of(double x, double operand) { return x * operand; }
double quotient_of(double x, double operand) { return x / operand; }
double quotient_into(double x, double operand) { return operand / x; }
// These two keep NaN.
double lesser_of(double x, double operand) { return x > operand ? operand : x; }
double greater_of(double x, double operand) { return x < operand ? operand : x; }
double is_above(double x, double operand) { return x > operand ? 1 : 0; }
double is_at_least(double x, double operand) { return x >= operand ? 1 : 0; }
double is_below(double x, double operand) { return x < operand ? 1 : 0; }
double is_at_most(double x, double operand) { return x <= operand ? 1 : 0; }
double is_equal(double x, double operand) { return x == operand ? 1 : 0; }
double is_unequal(double x, double operand) { return x != operand ? 1 : 0; }
double is_gap(double x, double /*operand*/) { return std::isnan(x) ? 1 : 0; }
double filled(double x, double operand) { return std::isnan(x) ? operand : x; }
double negated(double x, double /*operand*/) { return -x; }
double magnitude_of(double x, double /*operand*/) { return std::abs(x); }
double square_of(double x, double /*operand*/) { return x * x; }
double reciprocal_of(double x, double /*operand*/) { return 1 / x; }
double sign_of(double x, double /*operand*/) { return x == 0 || std::isnan(x) ? x : std::copysign(1, x); }

double floored_quotient(double x, double divisor) {
  return divisor == 0 ? x / divisor : std::nearbyint((x - floored_remainder(x, divisor)) / divisor);
}

/// Replaces infinities by the largest numbers that the dtype has.
void make_finite(const Call& call) {
  const double most = call.working == DType::f16   ? 65504
                      : call.working == DType::f32 ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
  for (double& x : call.cells) x = lesser_of(greater_of(x, -most), most);
}

void raise_operand(const Call& call) {
  if (!call.approximates || !(call.operand > 0) || call.operand == 1 || std::isinf(call.operand))
    return call_library(call, [&](auto x) { return std::pow(static_cast<decltype(x)>(call.operand), x); });
  each<product_of>({.cells = call.cells, .operand = std::log(call.operand)});
  kernels::evaluate_each(Elementary::exp, call.cells);
}

void apply_sigmoid(const Call& call) {
  if (call.approximates)
    return kernels::activate({kernels::Function::sigmoid}, call.cells.data(), call.cells.size());
  call_library(call, [](auto x) { return 1 / (1 + std::exp(-x)); });
}

void to_radians(const Call& call) {
  call_library(call, [](auto x) { return x * (std::numbers::pi_v<decltype(x)> / 180); });
}

void to_degrees(const Call& call) {
  call_library(call, [](auto x) { return x * (180 / std::numbers::pi_v<decltype(x)>); });
}

/// Near a half, the quotient p / (1 - p) would lose the digits that tell it from 1.
void apply_logit(const Call& call) {
  call_library(call, [](auto p) {
    if (p < 0.3 || p > 0.65) return std::log(p / (1 - p));
    const auto excess = (2 * p) - 1;
    return std::log1p(excess) - std::log1p(-excess);
  });
}

/// sqrt(x) times a wave in operand * log(x), whose limit at 0 is 0.
template <Elementary Wave>
void root_wave(const Call& call) {
  std::vector<double> waves(call.cells.size());
  std::ranges::replace_copy(call.cells, waves.begin(), 0.0, 1.0);
  const Call of_waves{waves, call.operand, DType::f64, DType::f64, call.approximates};
  apply_elementary(Elementary::log, of_waves);
  each<product_of>(of_waves);
  apply_elementary(Wave, of_waves);
  kernels::evaluate_each(Elementary::sqrt, call.cells);
  std::ranges::transform(call.cells, waves, call.cells.begin(), product_of);
}

constexpr auto whole = Result::whole;
constexpr auto test = Result::test;

constexpr std::array functions{
    NamedFunction{"identity", [](const Call&) {}, whole},
    NamedFunction{"negative", each<negated>, whole},
    NamedFunction{"abs", each<magnitude_of>, whole},
    NamedFunction{"sign", each<sign_of>, whole},
    NamedFunction{"square", each<square_of>, whole},
    NamedFunction{"reciprocal", each<reciprocal_of>, whole},
    NamedFunction{"finite", make_finite, whole},
    NamedFunction{"floor", elementary<Elementary::floor>, whole},
    NamedFunction{"ceil", elementary<Elementary::ceil>, whole},
    NamedFunction{"trunc", elementary<Elementary::trunc>, whole},
    NamedFunction{"round", elementary<Elementary::rint>, whole},
    NamedFunction{"rint", elementary<Elementary::rint>},
    NamedFunction{"sqrt", elementary<Elementary::sqrt>},
    NamedFunction{"cbrt", library<std::cbrt, std::cbrt>},
    NamedFunction{"log", elementary<Elementary::log>},
    NamedFunction{"log1p", elementary<Elementary::log1p>},
    NamedFunction{"log2", elementary<Elementary::log2>},
    NamedFunction{"log10", elementary<Elementary::log10>},
    NamedFunction{"exp", elementary<Elementary::exp>},
    NamedFunction{"expm1", elementary<Elementary::expm1>},
    NamedFunction{"exp2", library<std::exp2, std::exp2>},
    NamedFunction{"sin", elementary<Elementary::sin>},
    NamedFunction{"cos", elementary<Elementary::cos>},
    NamedFunction{"tan", library<std::tan, std::tan>},
    NamedFunction{"arcsin", library<std::asin, std::asin>},
    NamedFunction{"arccos", library<std::acos, std::acos>},
    NamedFunction{"arctan", library<std::atan, std::atan>},
    NamedFunction{"sinh", library<std::sinh, std::sinh>},
    NamedFunction{"cosh", library<std::cosh, std::cosh>},
    NamedFunction{"tanh", elementary<Elementary::tanh>},
    NamedFunction{"arcsinh", library<std::asinh, std::asinh>},
    NamedFunction{"arccosh", library<std::acosh, std::acosh>},
    NamedFunction{"arctanh", library<std::atanh, std::atanh>},
    NamedFunction{"deg2rad", to_radians},
    NamedFunction{"rad2deg", to_degrees},
    NamedFunction{"sigmoid", apply_sigmoid},
    NamedFunction{"logit", apply_logit},
    NamedFunction{"is_missing", each<is_gap>, test},
    NamedFunction{"add", each<sum_of>, whole, true},
    NamedFunction{"subtract", each<difference_of>, whole, true},
    NamedFunction{"subtract_from", each<difference_from>, whole, true},
    NamedFunction{"multiply", each<product_of>, whole, true},
    NamedFunction{"divide", each<quotient_of>, Result::real, true},
    NamedFunction{"divide_into", each<quotient_into>, Result::real, true},
    NamedFunction{"floor_divide", each<floored_quotient>, whole, true},
    NamedFunction{"remainder", each<floored_remainder>, whole, true},
    NamedFunction{"power", apply_power, whole, true},
    NamedFunction{"power_of", raise_operand, whole, true},
    NamedFunction{"minimum", each<lesser_of>, whole, true},
    NamedFunction{"maximum", each<greater_of>, whole, true},
    NamedFunction{"fill_missing", each<filled>, Result::in_place, true},
    NamedFunction{"above", each<is_above>, test, true},
    NamedFunction{"at_least", each<is_at_least>, test, true},
    NamedFunction{"below", each<is_below>, test, true},
    NamedFunction{"at_most", each<is_at_most>, test, true},
    NamedFunction{"equal", each<is_equal>, test, true},
    NamedFunction{"unequal", each<is_unequal>, test, true},
    NamedFunction{"root_cos_log", root_wave<Elementary::cos>, Result::real, true},
    NamedFunction{"root_sin_log", root_wave<Elementary::sin>, Result::real, true},
    NamedFunction{"box_cox", box_cox, Result::in_place, true, true},
    NamedFunction{"inverse_box_cox", inverse_box_cox, Result::in_place, true},
    NamedFunction{"yeo_johnson", yeo_johnson, Result::in_place, true},
    NamedFunction{"inverse_yeo_johnson", inverse_yeo_johnson, Result::in_place, true},
};

}  // namespace

const NamedFunction& read_function(Fields& fields) {
  std::array<std::string_view, functions.size()> names;
  std::ranges::transform(functions, names.begin(), &NamedFunction::name);
  return functions.at(fields.choice("function", names));
}

void apply_elementary(Elementary function, const Call& call) {
  if (call.approximates) return kernels::evaluate_each(function, call.cells);
  switch (function) {
    case Elementary::log: return library<std::log, std::log>(call);
    case Elementary::log1p: return library<std::log1p, std::log1p>(call);
    case Elementary::log2: return library<std::log2, std::log2>(call);
    case Elementary::log10: return library<std::log10, std::log10>(call);
    case Elementary::exp: return library<std::exp, std::exp>(call);
    case Elementary::expm1: return library<std::expm1, std::expm1>(call);
    case Elementary::sin: return library<std::sin, std::sin>(call);
    case Elementary::cos: return library<std::cos, std::cos>(call);
    case Elementary::tanh: return library<std::tanh, std::tanh>(call);
    default: return kernels::evaluate_each(function, call.cells);
  }
}

void apply_power(const Call& call) {
  const double exponent = call.operand;
  if (exponent == 2) return each<square_of>(call);
  if (exponent == -1) return each<reciprocal_of>(call);
  if (exponent == 0.5) return kernels::evaluate_each(Elementary::sqrt, call.cells);
  // A whole exponent also takes negative numbers, which have no logarithm.
  if (!call.approximates || exponent == std::trunc(exponent))
    return call_library(call, [&](auto x) { return std::pow(x, static_cast<decltype(x)>(exponent)); });
  kernels::evaluate_each(Elementary::log, call.cells);
  each<product_of>(call);
  kernels::evaluate_each(Elementary::exp, call.cells);
}

double floored_remainder(double x, double divisor) {
  const double remainder = std::fmod(x, divisor);
  if (remainder == 0) return std::copysign(0.0, divisor);
  return (remainder < 0) == (divisor < 0) ? remainder : remainder + divisor;
}

}  // namespace modelkeep::mapping
