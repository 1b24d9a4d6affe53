#include "kernels/activations.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "every_target.h"

namespace modelkeep::kernels {
namespace {

using testing::on_every_target;

constexpr double alpha = 0.25;

long double reference(Function function, long double x) {
  switch (function) {
    case Function::identity: return x;
    case Function::relu: return x < 0 ? 0 : x;
    case Function::relu_nan_to_zero: return x > 0 ? x : 0;
    case Function::leaky_relu: return x < 0 ? alpha * x : x;
    case Function::elu: return x < 0 ? alpha * std::expm1(x) : x;
    case Function::selu: return 1.0507009873554805L * (x < 0 ? 1.6732632423543772L * std::expm1(x) : x);
    case Function::sigmoid: return 1 / (1 + std::exp(-x));
    case Function::hard_sigmoid: return std::clamp(x + 3, 0.0L, 6.0L) / 6;
    case Function::tanh: return std::tanh(x);
    case Function::softplus: return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x)));
    case Function::softsign: return x / (1 + std::abs(x));
    case Function::silu: return x * reference(Function::sigmoid, x);
    case Function::mish: return x * std::tanh(reference(Function::softplus, x));
    case Function::gelu: return x / 2 * std::erfc(-x / std::sqrt(2.0L));
    case Function::gelu_tanh:
      return x / 2 * (1 + std::tanh(0.7978845608028654L * (x + 0.044715L * x * x * x)));
    case Function::clamp: return std::clamp<long double>(x, -alpha, alpha);
    case Function::exp: return std::exp(x);
  }
  return 0;
}

bool gates_its_input(Function function) {
  return function >= Function::silu && function <= Function::gelu_tanh;
}

template <class T>
std::vector<T> whole_range() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> values{0, Limits::denorm_min(), Limits::min(), Limits::max(), Limits::infinity()};
  values.push_back(T(1e-20));
  while (values.back() < 1000) values.push_back(values.back() * T(1.03));
  for (const double edge : {87.4, 88.72, 88.73, 103.9, 708.5, 709.78, 709.79, 745.1}) {
    values.push_back(static_cast<T>(edge));
  }
  for (std::size_t i = values.size(); i-- > 0;) values.push_back(-values[i]);
  values.push_back(Limits::quiet_NaN());
  return values;
}

template <class T>
void expect_accurate(Function function) {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> inputs = whole_range<T>();
  on_every_target([&] {
    std::vector<T> outputs = inputs;
    activate({function, alpha}, outputs.data(), outputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto expected = static_cast<T>(reference(function, inputs[i]));
      const T scale = std::abs(gates_its_input(function) ? inputs[i] : expected);
      const T tolerance = 4 * Limits::epsilon() * scale + 2 * Limits::denorm_min();
      const bool close = std::isfinite(expected) ? std::abs(outputs[i] - expected) <= tolerance
                         : std::isnan(expected)  ? std::isnan(outputs[i])
                                                 : outputs[i] == expected;
      ASSERT_TRUE(close) << "function " << static_cast<int>(function) << " of " << inputs[i] << " gave "
                         << outputs[i] << ", not " << expected;
    }
  });
}

TEST(Activations, AreAccurateOverTheWholeRange) {
  for (int function = 0; function <= static_cast<int>(Function::exp); ++function) {
    expect_accurate<float>(static_cast<Function>(function));
    expect_accurate<double>(static_cast<Function>(function));
  }
}

TEST(Softmax, SurvivesLargeValuesAtEveryWidth) {
  on_every_target([] {
    for (const std::size_t columns : {1U, 3U, 8U, 21U}) {
      std::vector<double> values(2 * columns);
      double sum = 0;
      for (std::size_t j = 0; j < columns; ++j) {
        values[j] = 5000.0 + static_cast<double>(j);
        values[columns + j] = -5000.0 + static_cast<double>(j);
        sum += std::exp(j);
      }
      softmax_rows(values.data(), 2, columns);
      for (std::size_t i = 0; i < values.size(); ++i) {
        EXPECT_NEAR(values[i], std::exp(i % columns) / sum, 1e-15);
      }
    }
  });
}

TEST(Softmax, KeepsNanWithinItsRow) {
  on_every_target([] {
    const float infinity = std::numeric_limits<float>::infinity();
    std::vector<float> values{1, std::nanf(""), 2, -infinity, infinity, 0};
    softmax_rows(values.data(), 3, 2);
    for (const std::size_t i : {0U, 1U, 4U, 5U}) EXPECT_TRUE(std::isnan(values[i])) << i;
    EXPECT_EQ(values[2], 1);
    EXPECT_EQ(values[3], 0);
  });
}

}  // namespace
}  // namespace modelkeep::kernels
