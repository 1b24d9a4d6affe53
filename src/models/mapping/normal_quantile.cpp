// The quantile function has no closed form, so it is approximated by ratios of polynomials: one for the
// middle and one for the tails. The coefficients are those that Stephen Moshier published with the Cephes
// library. SciPy uses them too, so the results have its bits, and a later tree takes the same branch.

#include "models/mapping/normal_quantile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

namespace modelkeep::mapping {
namespace {

/// The coefficients start with that of the highest power.
template <std::size_t Count>
double polynomial_at(double x, const std::array<double, Count>& coefficients) {
  double sum = coefficients[0];
#pragma GCC unroll 8
  for (std::size_t i = 1; i < Count; ++i) sum = (sum * x) + coefficients[i];
  return sum;
}

constexpr std::array middle_numerator{-5.99633501014107895267e1, 9.80010754185999661536e1,
                                      -5.66762857469070293439e1, 1.39312609387279679503e1,
                                      -1.23916583867381258016};
constexpr std::array middle_denominator{1.0,
                                        1.95448858338141759834,
                                        4.67627912898881538453,
                                        8.63602421390890590575e1,
                                        -2.25462687854119370527e2,
                                        2.00260212380060660359e2,
                                        -8.20372256168333339912e1,
                                        1.59056225126211695515e1,
                                        -1.18331621121330003142};
constexpr std::array tail_numerator{
    4.05544892305962419923,     3.15251094599893866154e1,   5.71628192246421288162e1,
    4.40805073893200834700e1,   1.46849561928858024014e1,   2.18663306850790267539,
    -1.40256079171354495875e-1, -3.50424626827848203418e-2, -8.57456785154685413611e-4};
constexpr std::array tail_denominator{1.0,
                                      1.57799883256466749731e1,
                                      4.53907635128879210584e1,
                                      4.13172038254672030440e1,
                                      1.50425385692907503408e1,
                                      2.50464946208309415979,
                                      -1.42182922854787788574e-1,
                                      -3.80806407691578277194e-2,
                                      -9.33259480895457427372e-4};

}  // namespace

double normal_quantile(double probability) {
  constexpr double tail_mass = 0.13533528323661269189;  // exp(-2)
  constexpr double root_of_two_pi = 2.50662827463100050242;
  if (probability > tail_mass && probability <= 1 - tail_mass) {
    const double y = probability - 0.5;
    const double square = y * y;
    const double ratio =
        square * polynomial_at(square, middle_numerator) / polynomial_at(square, middle_denominator);
    return (y + (y * ratio)) * root_of_two_pi;
  }
  const double x = std::sqrt(-2 * std::log(std::min(probability, 1 - probability)));
  const double z = 1 / x;
  const double correction = z * polynomial_at(z, tail_numerator) / polynomial_at(z, tail_denominator);
  return std::copysign(x - (std::log(x) / x) - correction, probability - 0.5);
}

}  // namespace modelkeep::mapping
