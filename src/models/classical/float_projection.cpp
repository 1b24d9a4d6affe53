#include "models/classical/float_projection.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <type_traits>

#include "core/numbers.h"
#include "kernels/estimates.h"
#include "kernels/row_math.h"

namespace modelkeep {

/// Files hold the weights as f64 either way, but those of a fit in f32 are all numbers that a float can hold.
/// So are round numbers such as 1 and 0.5, which someone may have written by hand, and those prove nothing.
bool FloatProjection::was_fitted_in_floats() const {
  const auto fits_float = [](double value) {
    return std::abs(value) <= std::numeric_limits<float>::max() && rounded(value, DType::f32) == value;
  };
  const auto is_round = [](double value) { return rounded(value, DType::f16) == value; };
  const std::span weights(directions_.values, directions_.size());
  return std::ranges::all_of(weights, fits_float) && std::ranges::all_of(center_, fits_float) &&
         !std::ranges::all_of(weights, is_round);
}

bool FloatProjection::suits(const BlockContext& context) const {
  // A sum's error grows with its length, and beyond this could pass the tolerance of an import's proof.
  constexpr std::size_t most_inputs = 2048;
  return !context.is_step && directions_.columns <= most_inputs && context.types.joined() == DType::f32 &&
         is_usable_.get([this] { return was_fitted_in_floats(); });
}

BlockPlan FloatProjection::plan() const {
  return {.work = directions_.size(),
          .scratch = directions_.rows + directions_.columns,
          .max_rows = 192,
          .takes_float32 = true,
          .takes_sparse = center_.empty(),
          .work_per_entry = 8 + directions_.rows,
          .checks_late = true};
}

FloatProjection::Floats FloatProjection::narrow() const {
  const std::vector<float> weights(directions_.values, directions_.values + directions_.size());
  std::vector<float> center(center_.begin(), center_.end());
  center.resize(directions_.columns);
  return {
      kernels::PackedMatrix<float>::from_transposed(weights.data(), directions_.rows, directions_.columns),
      center};
}

namespace {

/// A projection does so little arithmetic that it would mostly wait for memory. So it takes a few rows at a
/// time, and while it multiplies those, the next few and the place for the results are brought into the
/// cache.
template <class T>
void project_dense(const kernels::StridedRows<T>& rows, const float* center,
                   const kernels::PackedMatrix<float>& directions, float* results, double* out) {
  constexpr std::size_t few = 12;
  constexpr std::size_t doubles_per_line = 8;
  const std::size_t width = directions.columns();
  const Scratch<float> centered(center != nullptr ? few * rows.stride : 0);
  for (std::size_t first = 0; first < rows.count; first += few) {
    const std::size_t count = std::min(few, rows.count - first);
    const T* const values = rows.values + first * rows.stride;
    const std::span rest(values + count * rows.stride, (rows.count - first - count) * rows.stride);
    const std::span next = rest.empty() ? rows.upcoming : std::as_bytes(rest);
    kernels::StridedRows<float> part{
        .values = centered.data(),
        .count = count,
        .stride = rows.stride,
        .upcoming = next.first(std::min(next.size(), few * rows.stride * sizeof(T)))};
    if (center != nullptr) {
      kernels::center_as_floats({values, count, rows.stride}, center, centered.data(), nullptr);
    } else if constexpr (std::is_same_v<T, float>) {
      part.values = values;
    }
    for (std::size_t i = 0; i < count * width; i += doubles_per_line)
      __builtin_prefetch(out + first * width + i, 1);
    kernels::multiply(part, directions, results + first * width, width);
    kernels::widen(results + first * width, count * width, out + first * width);
  }
}

}  // namespace

void FloatProjection::apply(const RowBlock& block, double* out, BlockFunction in_doubles) const {
  const Floats& floats = floats_.get([this] { return narrow(); });
  const std::size_t width = directions_.rows;
  const Scratch<float> results(block.count * width);
  if (block.sparse != nullptr) {
    kernels::multiply(block.sparse->listed(), floats.directions, results.data());
    kernels::widen(results.data(), block.count * width, out);
  } else if (block.floats != nullptr) {
    const float* const center = center_.empty() ? nullptr : floats.center.data();
    project_dense(block.float_rows(), center, floats.directions, results.data(), out);
  } else {
    // On a processor without SIMD, Highway narrows infinity to the largest float, which no result would show.
    block.check_now();
    // These doubles hold floats, and subtracting a centre narrows them, even one of zeros.
    project_dense<double>(block, floats.center.data(), floats.directions, results.data(), out);
  }
  if (kernels::all_below(results.data(), block.count * width, infinity)) return;
  for (std::size_t i = 0; i < block.count; ++i) {
    if (kernels::all_below(&results[i * width], width, infinity)) continue;
    block.with_doubles(i, 1, [&](const RowBlock& row) { in_doubles(row, out + i * width); });
  }
}

}  // namespace modelkeep
