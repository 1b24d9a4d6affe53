#include "models/classical/screening.h"

#include <algorithm>
#include <cmath>
#include <span>

#include "core/sizes.h"

namespace modelkeep {

BlockPlan Screening::plan(BlockPlan exact) {
  exact.takes_float32 = true;
  exact.checks_late = true;
  return exact;
}

void Screening::choose(const RowBlock& block, std::size_t* out, Choose screen, Choose exact) {
  const auto look_again = [&](std::size_t begin, std::size_t count) {
    block.with_doubles(begin, count, [&](const RowBlock& rows) { exact(rows, out + begin); });
  };
  const int credit = credit_.load(std::memory_order_relaxed);
  if (credit <= 0) return look_again(0, block.count);
  screen(block, out);
  // A row on its own takes several times as long as one in a block.
  constexpr std::size_t cost_of_one = 6;
  const auto doubtful = static_cast<std::size_t>(std::count(out, out + block.count, undecided));
  if (doubtful * cost_of_one > block.count) {
    credit_.fetch_sub(1, std::memory_order_relaxed);
    return look_again(0, block.count);
  }
  // The credit has a ceiling, so that threads do not keep writing to the same cache line.
  constexpr int most_credit = 8;
  if (credit < most_credit) credit_.fetch_add(1, std::memory_order_relaxed);
  if (doubtful == 0) return;
  block.check_now();
  for (std::size_t i = 0; i < block.count; ++i) {
    if (out[i] == undecided) look_again(i, 1);
  }
}

std::optional<CenteredPoints> CenteredPoints::of(const StoredMatrix& points) {
  constexpr std::size_t most_features = std::size_t{1} << 16U;
  constexpr double limit = 0x1p60;
  if (points.columns > most_features) return std::nullopt;
  const std::vector<double> middle = middle_of(points);
  if (!std::ranges::all_of(middle, [](double value) { return std::abs(value) < limit; })) return std::nullopt;
  CenteredPoints centered{points, {middle.begin(), middle.end()}};
  for (std::size_t j = 0; j < points.rows; ++j) {
    double square = 0;
    for (std::size_t k = 0; k < points.columns; ++k)
      square += std::pow(points.row(j)[k] - centered.center[k], 2);
    centered.largest_square = std::max(centered.largest_square, square);
  }
  if (centered.largest_square > limit || centered.largest_square < 1 / limit) return std::nullopt;
  return centered;
}

kernels::PackedMatrix<float> CenteredPoints::pack(std::size_t first, std::size_t count, double scale,
                                                  float padding) const {
  const std::size_t features = points.columns;
  const std::size_t padded = ceil_div(count, kernels::estimate_padding) * kernels::estimate_padding;
  std::vector<float> weights(padded * features);
  std::vector<float> bias(padded, padding);
  for (std::size_t j = 0; j < count; ++j) {
    double square = 0;
    for (std::size_t k = 0; k < features; ++k) {
      const double moved = points.row(first + j)[k] - center[k];
      weights[j * features + k] = static_cast<float>(scale * moved);
      square += moved * moved;
    }
    bias[j] = static_cast<float>(-scale * square / 2);
  }
  return kernels::PackedMatrix<float>::from_transposed(weights.data(), padded, features, bias.data());
}

CenteredRows::CenteredRows(const RowBlock& block, const std::vector<float>& center, bool with_squares)
    : memory_(block.count * (block.stride + 1)),
      rows_{.values = memory_.data(),
            .count = block.count,
            .stride = block.stride,
            .upcoming = block.upcoming} {
  float* const wanted = with_squares ? squares() : nullptr;
  if (block.floats != nullptr) {
    kernels::center_as_floats(block.float_rows(), center.data(), memory_.data(), wanted);
  } else {
    kernels::center_as_floats(block, center.data(), memory_.data(), wanted);
  }
}

}  // namespace modelkeep
