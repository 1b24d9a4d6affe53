#include "models/score.h"

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// Returns the number of rows.
std::size_t check_targets(const TensorView& predicted, const TensorView& targets) {
  if (predicted.size() == 0) throw InvalidInput("a score needs at least one row");
  if (targets.rank() == 0 || targets.shape()[0] != predicted.shape()[0] ||
      targets.size() != predicted.size()) {
    throw ShapeMismatch(expected_found("shape " + shape_text(predicted.shape()), shape_text(targets.shape())),
                        {.field = "targets"});
  }
  if ((predicted.dtype() == DType::text) != (targets.dtype() == DType::text)) {
    throw InvalidInput(
        expected_found(predicted.dtype() == DType::text ? "text" : "numbers", tensor_text(targets)),
        {.field = "targets"});
  }
  return predicted.shape()[0];
}

template <class T>
double share_equal(std::span<const T> left, std::span<const T> right, std::size_t rows) {
  const std::size_t width = left.size() / rows;
  std::size_t equal = 0;
  for (std::size_t first = 0; first < left.size(); first += width) {
    if (std::ranges::equal(left.subspan(first, width), right.subspan(first, width))) ++equal;
  }
  return static_cast<double>(equal) / static_cast<double>(rows);
}

}  // namespace

double accuracy(const TensorView& predicted, const TensorView& targets) {
  const std::size_t rows = check_targets(predicted, targets);
  if (predicted.dtype() == DType::text)
    return share_equal(predicted.values<std::string>(), targets.values<std::string>(), rows);
  if (predicted.dtype() == targets.dtype() &&
      (targets.dtype() == DType::i64 || targets.dtype() == DType::u64)) {
    return share_equal(predicted.bytes(), targets.bytes(), rows);
  }
  return share_equal<double>(predicted.to_doubles(), targets.to_doubles(), rows);
}

double r_squared(const TensorView& predicted, const TensorView& targets) {
  const std::size_t rows = check_targets(predicted, targets);
  const std::size_t outputs = predicted.size() / rows;
  const std::vector<double> guess = predicted.to_doubles();
  const std::vector<double> truth = targets.to_doubles();
  if (!std::ranges::all_of(truth, [](double value) { return std::isfinite(value); })) {
    throw InvalidInput(expected_found("finite numbers", "NaN or infinity"), {.field = "targets"});
  }
  double total = 0;
  for (std::size_t output = 0; output < outputs; ++output) {
    double mean = 0;
    for (std::size_t i = output; i < truth.size(); i += outputs) mean += truth[i];
    mean /= static_cast<double>(rows);
    double residual = 0;
    double spread = 0;
    for (std::size_t i = output; i < truth.size(); i += outputs) {
      residual += (truth[i] - guess[i]) * (truth[i] - guess[i]);
      spread += (truth[i] - mean) * (truth[i] - mean);
    }
    if (spread != 0) {
      total += 1 - (residual / spread);
    } else if (residual == 0) {
      total += 1;
    }
  }
  return total / static_cast<double>(outputs);
}

}  // namespace modelkeep
