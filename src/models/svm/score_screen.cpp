// With g = gamma / ln 2, the kernel value of a row a and a support vector b is 2^(2g (a·b - |b|² / 2) -
// g|a|²). A product in float gives the first part of that exponent for all the vectors at once.
//
// An error in an exponent changes its kernel value by a share of that value, and so do the other errors. So a
// score is wrong by at most a share of the sum of the magnitudes of its terms, which is added up beside it.

#include "models/svm/score_screen.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <utility>

#include "kernels/row_math.h"

namespace modelkeep {
namespace {

constexpr std::size_t chunk_vectors = 128;
// Up to this error in an exponent, the share by which its power is wrong is less than the error itself.
constexpr double largest_exponent_error = 0x1p-6;

double exponent_scale(const Machines& machines) {
  return machines.kernel().function().gamma / std::numbers::ln2;
}

/// The range of a score. The added term allows for rounding as the intercept joins the sum.
ScoreRange range_around(double score, double error, double intercept) {
  error += 0x1p-48 * std::abs(intercept);
  return {score - error, score + error};
}

}  // namespace

double ScoreScreen::total_weight() const {
  return total_weight_.get(
      [&all = machines_->coefficients()] { return kernels::row_norm(all.values, all.size(), 1); });
}

bool ScoreScreen::suits() const {
  const KernelFunction& function = machines_->kernel().function();
  // These limits keep every sum from overflowing in float.
  const auto is_moderate = [](double value) { return std::abs(value) < 0x1p60; };
  return function.type == KernelFunction::Type::rbf && function.gamma > 0 && is_moderate(total_weight()) &&
         std::ranges::all_of(machines_->intercepts(), is_moderate);
}

ScoreScreen::Chunk ScoreScreen::make_chunk(const CenteredPoints& points, std::size_t of_class,
                                           std::size_t first) const {
  const std::size_t count = std::min(chunk_vectors, machines_->class_offsets()[of_class + 1] - first);
  Chunk chunk{of_class, points.pack(first, count, 2 * exponent_scale(*machines_), 0), {}};
  const std::size_t width = chunk.vectors.columns();
  chunk.weights.resize(classes() * width);
  const std::span largest = std::span(chunk.weights).last(width);
  for (std::size_t row = 0; row + 1 < classes(); ++row) {
    for (std::size_t j = 0; j < count; ++j) {
      const auto weight = static_cast<float>(machines_->coefficients().row(row)[first + j]);
      chunk.weights[row * width + j] = weight;
      largest[j] = std::max(largest[j], std::abs(weight));
    }
  }
  return chunk;
}

std::optional<ScoreScreen::Prepared> ScoreScreen::prepare() const {
  std::optional<CenteredPoints> points = CenteredPoints::of(machines_->vectors());
  if (!points) return std::nullopt;
  // Outside this range, the kernel values are either all alike or too sensitive to rounding.
  const double reach = exponent_scale(*machines_) * points->largest_square;
  if (reach < 0x1p-30 || reach > 0x1p20) return std::nullopt;
  Prepared prepared{std::move(*points), {}};
  const std::span offsets = machines_->class_offsets();
  for (std::size_t of_class = 0; of_class < classes(); ++of_class) {
    for (std::size_t first = offsets[of_class]; first < offsets[of_class + 1]; first += chunk_vectors)
      prepared.chunks.push_back(make_chunk(prepared.points, of_class, first));
  }
  return prepared;
}

void ScoreScreen::estimate_dense(const Prepared& prepared, const RowBlock& block, ScoreRange* out) const {
  const CenteredRows centered(block, prepared.points.center, /*with_squares=*/true);
  const double scale = exponent_scale(*machines_);
  std::vector<float> shifts(block.count);
  for (std::size_t i = 0; i < block.count; ++i)
    shifts[i] = -static_cast<float>(scale) * centered.squares()[i];

  // For each row and class, the sum of that class's kernel values by each row of a chunk's weights.
  const std::size_t size = classes();
  std::vector<double> sums(block.count * size * size);
  const Scratch<float> exponents(block.count * chunk_vectors);
  kernels::StridedRows<float> rows = centered.rows();
  for (const Chunk& chunk : prepared.chunks) {
    const std::size_t width = chunk.vectors.columns();
    kernels::multiply(rows, chunk.vectors, exponents.data(), width);
    rows.upcoming = {};
    kernels::weigh_powers({exponents.data(), block.count, width, shifts.data()},
                          {chunk.weights.data(), size, width}, &sums[chunk.of_class * size], size * size);
  }

  // Besides its power, a term is rounded as a weight and at each addition within its chunk.
  constexpr double share_of_sums = kernels::power_error + (chunk_vectors + 8) * float_rounding;
  // Tiny kernel values are taken as the least power, and tiny products underflow.
  const double floor = 2 * std::exp2(double{kernels::least_exponent}) * total_weight() + 0x1p-90;
  const std::span intercepts = machines_->intercepts();
  for (std::size_t row = 0; row < block.count; ++row, out += intercepts.size()) {
    // The product's own bound, and as much again for the shift's |a|².
    const double exponent_error = 2 * scale * prepared.points.error_share() *
                                  (centered.squares()[row] + prepared.points.largest_square);
    if (!(exponent_error <= largest_exponent_error)) continue;
    const double* const of_row = &sums[row * size * size];
    for_each_pair(size, [&](std::size_t pair, std::size_t i, std::size_t j) {
      const double score = of_row[i * size + j - 1] + of_row[j * size + i] + intercepts[pair];
      const double magnitudes = of_row[i * size + size - 1] + of_row[j * size + size - 1];
      out[pair] =
          range_around(score, (exponent_error + share_of_sums) * magnitudes + floor, intercepts[pair]);
    });
  }
}

/// Here the estimates are in double, so it is enough to know that no kernel value is above 1.
void ScoreScreen::estimate_sparse(const SparseBlock& rows, ScoreRange* out) const {
  const KernelMap& kernel = machines_->kernel();
  const std::span intercepts = machines_->intercepts();
  const double share_of_sums = static_cast<double>(kernel.points() + 64) * 0x1p-51;
  std::vector<double> values(kernel.points());
  std::vector<double> scores(intercepts.size());
  for (std::size_t row = 0; row < rows.rows(); ++row, out += scores.size()) {
    const double exponent_error =
        exponent_scale(*machines_) * kernel.sparse_points().estimate_sums(rows.listed(), row, values.data());
    if (exponent_error > largest_exponent_error) continue;
    kernels::scaled_exp(values.data(), values.size(), -kernel.function().gamma);
    machines_->add_up({values.data(), 1, values.size()}, scores.data());
    const double error = (exponent_error + share_of_sums) * total_weight() + 0x1p-960;
    for (std::size_t pair = 0; pair < scores.size(); ++pair)
      out[pair] = range_around(scores[pair], error, intercepts[pair]);
  }
}

std::vector<ScoreRange> ScoreScreen::score_ranges(const RowBlock& block) const {
  std::vector<ScoreRange> ranges(block.count * machines_->count());
  if (block.sparse != nullptr) {
    estimate_sparse(*block.sparse, ranges.data());
  } else if (const auto& prepared = prepared_.get([this] { return prepare(); })) {
    estimate_dense(*prepared, block, ranges.data());
  }
  return ranges;
}

}  // namespace modelkeep
