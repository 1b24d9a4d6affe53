// The Box-Cox and Yeo-Johnson transforms, which make a skewed column more nearly normal. Box-Cox is
// (x^lambda - 1) / lambda, for positive x. Yeo-Johnson applies that to x + 1 from zero upwards, and mirrors
// it with the exponent 2 - lambda below zero. Each rounds where SciPy and scikit-learn do.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "models/cell_types.h"
#include "models/mapping/functions.h"

namespace modelkeep::mapping {
namespace {

using kernels::Elementary;

/// The call for other cells, or in another dtype.
Call with_cells(const Call& call, std::span<double> cells, double operand, DType dtype) {
  return {cells, operand, dtype, dtype, call.approximates};
}

/// Replaces each logarithm y by (exp(lambda y) - 1) / lambda, where lambda is the operand.
void bend_logarithms(const Call& call) {
  const double lambda = call.operand;
  for (double& y : call.cells) y *= lambda;
  round_all(call.cells, call.working);
  apply_elementary(Elementary::expm1, call);
  round_all(call.cells, call.working);
  for (double& y : call.cells) y /= lambda;
}

/// Calls `half` for the cells from zero upwards with lambda, and for the magnitudes of the others with
/// 2 - lambda. Its results take the cells' signs.
void by_halves(const Call& call, void (*half)(const Call&)) {
  constexpr std::size_t chunk = 256;
  const double mirrored = rounded(2 - call.operand, call.working);
  // The cells of one sign are gathered at the front, and the others at the back.
  std::array<double, chunk> sorted;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t first = 0; first < call.cells.size(); first += chunk) {
    const std::span cells = call.cells.subspan(first, std::min(chunk, call.cells.size() - first));
    const auto for_each_place = [&](auto visit) {
      std::size_t negatives = 0;
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const std::size_t is_negative = cells[i] < 0 ? 1 : 0;
        // This picks between the two places without a branch, which the signs would often mislead.
        visit(cells[i], sorted[i - negatives + (is_negative * (cells.size() - 1 - i))]);
        negatives += is_negative;
      }
      return negatives;
    };
    const std::size_t negatives = for_each_place([](double cell, double& place) { place = std::abs(cell); });
    const std::span gathered = std::span(sorted).first(cells.size());
    Call part = call;
    part.cells = gathered.first(cells.size() - negatives);
    if (!part.cells.empty()) half(part);
    part.cells = gathered.last(negatives);
    part.operand = mirrored;
    if (!part.cells.empty()) half(part);
    for_each_place([](double& cell, double place) { cell = std::copysign(place, cell); });
  }
}

void yeo_johnson_half(const Call& call) {
  apply_elementary(Elementary::log1p, with_cells(call, call.cells, 0, call.given));
  round_all(call.cells, call.given);
  const double epsilon = call.working == DType::f64 ? std::numeric_limits<double>::epsilon()
                                                    : std::numeric_limits<float>::epsilon();
  if (std::abs(call.operand) >= epsilon) bend_logarithms(call);
}

void inverse_yeo_johnson_half(const Call& call) {
  const double lambda = call.operand;
  if (std::abs(lambda) < std::numeric_limits<double>::epsilon()) {
    apply_elementary(Elementary::exp, call);
  } else {
    for (double& y : call.cells) y = rounded(rounded(y * lambda, call.working) + 1, call.working);
    apply_power(with_cells(call, call.cells, rounded(1 / lambda, call.working), call.working));
  }
  for (double& y : call.cells) y = rounded(y, call.working) - 1;
}

}  // namespace

void box_cox(const Call& call) {
  const Call wide = with_cells(call, call.cells, call.operand, DType::f64);
  apply_elementary(Elementary::log, wide);
  if (std::abs(call.operand) >= 1e-19) bend_logarithms(wide);
}

void inverse_box_cox(const Call& call) {
  const double lambda = call.operand;
  const Call wide = with_cells(call, call.cells, lambda, DType::f64);
  if (lambda != 0) {
    for (double& y : call.cells) y *= lambda;
    apply_elementary(Elementary::log1p, wide);
    for (double& y : call.cells) y /= lambda;
  }
  apply_elementary(Elementary::exp, wide);
}

void yeo_johnson(const Call& call) { by_halves(call, yeo_johnson_half); }
void inverse_yeo_johnson(const Call& call) { by_halves(call, inverse_yeo_johnson_half); }

}  // namespace modelkeep::mapping
