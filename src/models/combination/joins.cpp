#include "models/combination/joins.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "models/classical/class_rules.h"
#include "models/svm/one_against_one.h"

namespace modelkeep::combination {
namespace {

struct Weighted {
  double value;
  double weight;
};

double weighted_median(std::span<Weighted> items) {
  std::ranges::sort(items, {}, &Weighted::value);
  double total = 0;
  for (Weighted& item : items) item.weight = total += item.weight;
  return std::ranges::find_if(items, [&](const Weighted& item) { return item.weight >= total / 2; })->value;
}

}  // namespace

Tensor weighted_medians(const Tensor& values, std::span<const double> weights) {
  TensorBuffer<double> medians({values.shape()[0], 1});
  std::vector<Weighted> items(weights.size());
  const double* value = values.values<double>().data();
  for (double& median : medians.values()) {
    bool has_missing = false;
    for (std::size_t j = 0; j < items.size(); ++j, ++value) {
      items[j] = {*value, weights[j]};
      has_missing |= std::isnan(*value);
    }
    median = has_missing ? std::numeric_limits<double>::quiet_NaN() : weighted_median(items);
  }
  return std::move(medians).finish();
}

Tensor as_shares(const Tensor& values, bool even) {
  TensorBuffer<double> shares(values.shape());
  std::ranges::copy(values.values<double>(), shares.data());
  to_shares(shares.data(), values.shape()[0], values.shape()[1], even);
  return std::move(shares).finish();
}

Tensor rank_by_pairs(const Tensor& values, std::size_t classes) {
  const std::size_t pairs = values.shape()[1] / 2;
  const std::size_t first_given = classes == 2 ? 1 : 0;
  TensorBuffer<double> ranks({values.shape()[0], classes - first_given});
  std::vector<double> wins(classes);
  std::vector<double> margins(classes);
  double* out = ranks.data();
  for (std::size_t row = 0; row < values.shape()[0]; ++row) {
    const double* const winners = values.values<double>().data() + (2 * pairs * row);
    std::ranges::fill(wins, 0);
    std::ranges::fill(margins, 0);
    for_each_pair(classes, [&](std::size_t pair, std::size_t i, std::size_t j) {
      wins[i] += static_cast<double>(winners[pair] == 0);
      wins[j] += static_cast<double>(winners[pair] == 1);
      margins[i] -= winners[pairs + pair];
      margins[j] += winners[pairs + pair];
    });
    for (std::size_t i = first_given; i < classes; ++i) *out++ = wins[i] + tie_breaker(margins[i]);
  }
  return std::move(ranks).finish();
}

}  // namespace modelkeep::combination
