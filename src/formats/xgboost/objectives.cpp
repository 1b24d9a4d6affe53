#include "formats/xgboost/objectives.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::xgboost {
namespace {

constexpr auto objectives = std::to_array<Objective>({
    {"reg:squarederror", "reg_loss_param"},
    {"reg:linear", "reg_loss_param"},
    {"reg:squaredlogerror", "reg_loss_param"},
    {"reg:pseudohubererror", "pseudo_huber_param"},
    {"reg:absoluteerror"},
    {"reg:quantileerror", "quantile_loss_param", Start::same, "sorted"},
    {"reg:expectileerror", "expectile_loss_param", Start::expectile_gaps, "rising_softplus"},
    {"reg:logistic", "reg_loss_param", Start::logit, "sigmoid"},
    {"reg:gamma", "reg_loss_param", Start::logarithm, "exp"},
    {"reg:tweedie", "tweedie_regression_param", Start::logarithm, "exp"},
    {"count:poisson", "poisson_regression_param", Start::logarithm, "exp"},
    {"survival:cox", {}, Start::logarithm, "exp"},
    {"survival:aft", "aft_loss_param", Start::logarithm, "exp"},
    {"rank:pairwise", "lambdarank_param"},
    {"rank:ndcg", "lambdarank_param"},
    {"rank:map", "lambdarank_param"},
    {"binary:logistic", "reg_loss_param", Start::logit, "sigmoid", "sigmoids"},
    {"binary:logitraw", "reg_loss_param"},
    {"binary:hinge", {}, Start::same, "step", "none"},
    {"multi:softprob", "softmax_multiclass_param", Start::same, "softmax", "softmax"},
    {"multi:softmax", "softmax_multiclass_param", Start::same, "softmax", "softmax"},
});

/// The least distance between two expectiles, and from 3.2 between a probability and 0 or 1.
constexpr float least_gap = 1e-6F;

/// `previous` is the base score of the output before this one, if there is one.
float margin_of(Start start, float base, std::optional<float> previous, const Release& release) {
  switch (start) {
    case Start::same: break;
    case Start::logarithm: return std::log(base);
    case Start::logit:
      if (release >= Release{3, 2, 0}) base = std::clamp(base, least_gap, 1 - least_gap);
      return -std::log((1 / base) - 1);
    case Start::expectile_gaps:
      if (!previous) break;
      // The inverse of softplus.
      const float gap = std::max(base - *previous - least_gap, least_gap);
      return gap + std::log(-std::expm1(-gap));
  }
  return base;
}

double estimate_base_score(Start start, double margin, std::optional<float> previous) {
  switch (start) {
    case Start::same: break;
    case Start::logarithm: return std::exp(margin);
    case Start::logit: return 1 / (1 + std::exp(-margin));
    case Start::expectile_gaps:
      if (previous)
        return double{*previous} + least_gap + std::max(margin, 0.0) +
               std::log1p(std::exp(-std::abs(margin)));
  }
  return margin;
}

}  // namespace

Objective find_objective(std::string_view name, const Release& release) {
  // Before 1.0, training on a GPU had objectives of its own, with the same answers.
  const std::string_view plain = name.starts_with("gpu:") ? name.substr(4) : name;
  const auto* found = std::ranges::find(objectives, plain, &Objective::name);
  if (found == objectives.end()) {
    throw UnsupportedFormat(
        fmt::format("modelkeep does not know how the objective {} turns scores into answers",
                    in_quotes(name)),
        {.field = "objective"});
  }
  Objective objective = *found;
  if (plain == "binary:logitraw" && release < Release{1, 3, 0}) objective.start = Start::logit;
  if (plain == "reg:quantileerror" && release < Release{3, 4, 0}) objective.link = "identity";
  return objective;
}

std::vector<float> margins_of(Start start, std::vector<float> base_scores, const Release& release) {
  std::optional<float> previous;
  for (float& value : base_scores) {
    const float base = value;
    value = margin_of(start, base, previous, release);
    previous = base;
  }
  return base_scores;
}

std::vector<float> base_scores_for(Start start, const std::vector<float>& margins, const Release& release) {
  // Rounding on the way there and back can miss by a few floats, so the neighbours are tried too.
  constexpr int neighbours = 8;
  std::vector<float> bases;
  std::optional<float> previous;
  for (const float margin : margins) {
    const auto miss = [&](float base) {
      return std::abs(margin_of(start, base, previous, release) - margin);
    };
    auto best = static_cast<float>(estimate_base_score(start, margin, previous));
    float below = best;
    float above = best;
    for (int step = 0; step < neighbours; ++step) {
      below = std::nextafter(below, -INFINITY);
      above = std::nextafter(above, INFINITY);
      for (const float candidate : {below, above}) best = miss(candidate) < miss(best) ? candidate : best;
    }
    previous = bases.emplace_back(best);
  }
  return bases;
}

}  // namespace modelkeep::xgboost
