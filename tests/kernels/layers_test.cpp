#include "kernels/layers.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "every_target.h"

namespace modelkeep::kernels {
namespace {

/// Two rows of `width` values, and checks of one output row that must end where it should.
template <class T>
struct GuardedRows {
  explicit GuardedRows(std::size_t row_width) : width(row_width), values(2 * width), out(width + 1, guard) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<T>(i + 1));
  }

  template <class Expected>
  void expect(const char* kernel, const Expected& expected) const {
    for (std::size_t i = 0; i < width; ++i) {
      ASSERT_NEAR(out[i], expected(values[i], values[width + i]), 16 * std::numeric_limits<T>::epsilon())
          << kernel << " at " << i << " of " << width;
    }
    EXPECT_EQ(out.back(), guard) << kernel;
  }

  static constexpr T guard = 42;
  std::size_t width;
  std::vector<T> values;
  std::vector<T> out;
};

template <class T>
void check_kernels(std::size_t width) {
  const auto& kernels = LayerKernels<T>::best();
  GuardedRows<T> rows(width);
  const T* first = rows.values.data();
  const T* second = first + width;
  T* out = rows.out.data();
  const std::vector<std::uint32_t> starts{0};
  const std::vector<std::uint32_t> taps{0, static_cast<std::uint32_t>(width)};
  const Windows windows{starts, taps, width};
  const T half = 0.5;

  kernels.window_maximum(first, windows, out);
  rows.expect("window_maximum", [](T a, T b) { return std::max(a, b); });
  kernels.window_sum(first, windows, &half, out);
  rows.expect("window_sum", [](T a, T b) { return (a + b) / 2; });
  kernels.window_dot(first, windows, first, second, out);
  rows.expect("window_dot", [](T a, T b) { return a * a + b * b + b; });
  kernels.affine(first, 1, width, second, first, second, out);
  rows.expect("affine", [](T a, T b) { return (a - b) * a + b; });
  kernels.parametric_relu(first, 1, width, second, out);
  rows.expect("parametric_relu", [](T a, T b) { return a < 0 ? a * b : a; });
  kernels.product(first, second, width, out);
  kernels.add_scaled(first, half, width, out);
  rows.expect("product, add_scaled", [](T a, T b) { return a * b + a / 2; });
  std::copy_n(second, width, out);
  kernels.blend(first, second, first, width, out);
  kernels.blend(first, nullptr, second, width, out);
  rows.expect("blend", [](T a, T b) { return a * 2 * a * b + (1 - a) * b; });

  long double sum = 0;
  long double squares = 0;
  for (const long double value : std::span(first, width)) {
    sum += value;
    squares += value * value;
  }
  const long double mean = sum / width;
  kernels.standardize(first, 1, width, half, out);
  rows.expect("standardize",
              [&](T a, T) { return T((a - mean) / std::sqrt(squares / width - mean * mean + half)); });
  kernels.unit_length(first, 1, width, out);
  rows.expect("unit_length", [&](T a, T) { return T(a / std::sqrt(squares)); });
}

TEST(LayerKernels, MatchTheirFormulasAtEveryWidth) {
  testing::on_every_target([] {
    for (const std::size_t width : {1U, 7U, 16U, 37U, 2051U}) {
      check_kernels<float>(width);
      check_kernels<double>(width);
    }
  });
}

}  // namespace
}  // namespace modelkeep::kernels
