#include "kernels/elementary.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <random>
#include <vector>

#include "kernels/every_target.h"
#include "kernels/gappy_distances.h"

namespace modelkeep::testing {
namespace {

using kernels::Elementary;

std::vector<double> values_of_every_size() {
  using Limits = std::numeric_limits<double>;
  std::vector<double> values{0,
                             0.5,
                             1,
                             1.5,
                             2.5,
                             80,
                             709.7,
                             710,
                             745,
                             39000,
                             0x1p52 + 1,
                             Limits::denorm_min(),
                             Limits::min(),
                             Limits::max(),
                             Limits::infinity(),
                             Limits::quiet_NaN()};
  std::mt19937 engine(1);
  for (const double reach : {1.0, 6.0, 300.0}) {
    std::uniform_real_distribution exponent(-reach, reach);
    for (int i = 0; i < 500; ++i) values.push_back(std::pow(10, exponent(engine)));
  }
  for (std::size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  return values;
}

TEST(Elementary, AgreesWithTheCLibraryAtAnyPosition) {
  const std::vector<std::pair<Elementary, double (*)(double)>> functions = {
      {Elementary::log, std::log},     {Elementary::log1p, std::log1p}, {Elementary::log2, std::log2},
      {Elementary::log10, std::log10}, {Elementary::exp, std::exp},     {Elementary::expm1, std::expm1},
      {Elementary::sin, std::sin},     {Elementary::cos, std::cos},     {Elementary::tanh, std::tanh},
      {Elementary::sqrt, std::sqrt},   {Elementary::floor, std::floor}, {Elementary::ceil, std::ceil},
      {Elementary::trunc, std::trunc}, {Elementary::rint, std::rint}};
  const std::vector<double> values = values_of_every_size();
  on_every_target([&] {
    for (const auto& [function, reference] : functions) {
      std::vector<double> results = values;
      kernels::evaluate_each(function, results);
      const bool is_wave = function == Elementary::sin || function == Elementary::cos;
      for (std::size_t i = 0; i < values.size(); ++i) {
        const double expected = reference(values[i]);
        double alone = values[i];
        kernels::evaluate_each(function, {&alone, 1});
        const double allowed =
            function >= Elementary::sqrt ? 0 : (1e-15 * std::abs(expected)) + (is_wave ? 1e-16 : 1e-323);
        const bool agrees = results[i] == expected || std::abs(results[i] - expected) <= allowed;
        ASSERT_TRUE(std::isnan(expected) ? std::isnan(results[i]) : agrees && alone == results[i])
            << "function " << static_cast<int>(function) << " of " << values[i] << " is " << results[i];
      }
    }
  });
}

TEST(GappyDistances, ComparesOnlyTheFeaturesThatBothHave) {
  constexpr double gap = std::numeric_limits<double>::quiet_NaN();
  // The first eight points fill a panel, and have none of the row's features.
  std::vector<double> points;
  for (int i = 0; i < 8; ++i) points.insert(points.end(), {gap, gap, 1});
  points.insert(points.end(), {4, 6, 1, gap, 4, 1, 1, 2, gap});
  const auto packed = kernels::Points::from_transposed(points.data(), 11, 3);
  const std::vector<double> row{1, 2, gap};
  on_every_target([&] {
    std::vector<double> distances(kernels::padded_count(packed));
    kernels::mean_squares(row.data(), std::vector<std::size_t>{0, 1}, packed, distances.data());
    EXPECT_TRUE(std::isnan(distances[7]));
    EXPECT_EQ(distances[10], 0);
    std::vector<kernels::Neighbor> nearest(3);
    kernels::nearest_with_feature(distances.data(), packed, 2, nearest);
    EXPECT_EQ(nearest[0], (kernels::Neighbor{4, 9}));
    EXPECT_EQ(nearest[1], (kernels::Neighbor{12.5, 8}));
    EXPECT_EQ(nearest[2].index, kernels::Neighbor::none);
  });
}

}  // namespace
}  // namespace modelkeep::testing
