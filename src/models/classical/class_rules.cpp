#include "models/classical/class_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "core/numbers.h"
#include "core/text.h"
#include "kernels/activations.h"
#include "models/classical/learned.h"
#include "models/classical/links.h"

namespace modelkeep {
namespace {

bool last_wins(Fields& fields) { return fields.choice("tie", {"first", "last"}, 0) == 1; }

/// The lowest score that means the second class.
double read_least_positive(Fields& fields) {
  enum class Rule : std::uint8_t { above_zero, at_least_zero, probability_at_least_half };
  const auto rule = static_cast<Rule>(fields.choice(
      "positive_when", {"score_above_zero", "score_at_least_zero", "probability_at_least_half"}, 0));
  if (fields.has("score_threshold"))
    return std::nextafter(fields.number("score_threshold", {.low = -infinity, .high = infinity}), infinity);
  if (rule == Rule::above_zero) return std::numeric_limits<double>::denorm_min();
  if (rule == Rule::at_least_zero) return 0;
  // A slightly negative score s still has the probability 1 / (1 + exp(-s)) = 0.5 once that is rounded. This
  // holds as long as exp(-s) rounds to at most 1 + 2^-52.
  return -0x1.8p-52;
}

}  // namespace

std::size_t last_maximum(const double* values, std::size_t count) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < count; ++i) best = values[i] >= values[best] ? i : best;
  return best;
}

void to_shares(double* values, std::size_t rows, std::size_t width, bool even) {
  for (double* row = values; row != values + (rows * width); row += width) {
    const double sum = std::accumulate(row, row + width, 0.0);
    if (sum != 0) {
      for (std::size_t j = 0; j < width; ++j) row[j] /= sum;
    } else if (even) {
      std::fill_n(row, width, 1 / static_cast<double>(width));
    }
  }
}

Boundary::Boundary(Fields& fields) : least_positive_(read_least_positive(fields)) {}

void Boundary::check_settings(Fields& fields) { read_least_positive(fields); }

ScoreRule::Probability ScoreRule::read_probability(Fields& fields) {
  return static_cast<Probability>(fields.choice(
      "probability", {"none", "logistic", "softmax", "sigmoids", "sigmoid_shares", "clipped_shares"}, 0));
}

ScoreRule::ScoreRule(Fields& fields, std::size_t scores, std::string_view source)
    : labels_(fields, "classes", false),
      boundary_(fields),
      probability_(read_probability(fields)),
      slope_(read_link_slope(fields)),
      multilabel_(fields.flag("multilabel", false)),
      scores_(scores) {
  if (multilabel_) {
    if (labels_.size() != 2) fields.refuse("classes", "2 labels, as the model is multilabel");
    if (probability_ != Probability::none && probability_ != Probability::sigmoids)
      fields.refuse("probability", "\"none\" or \"sigmoids\", as the model is multilabel");
    labels_.share_among(scores);
    return;
  }
  if (scores > 1 && fields.has("score_classes")) read_score_classes(fields);
  const std::size_t classes = std::max<std::size_t>(scores_, 2);
  if (labels_.size() != classes) {
    fields.refuse("classes",
                  fmt::format("{} labels, as {} gives {}", classes, source, counted(scores, "score")));
  }
}

void ScoreRule::read_score_classes(Fields& fields) {
  score_classes_ = fields.tensor("score_classes", DType::i32, {scores_}).values<std::int32_t>();
  scores_ = labels_.size();
  for (std::size_t i = 0; i < score_classes_.size(); ++i) {
    const std::int32_t least = i == 0 ? 0 : score_classes_[i - 1] + 1;
    if (score_classes_[i] < least || std::cmp_greater_equal(score_classes_[i], scores_))
      refuse_element(fields, "score_classes", i, "a position among the classes, above the one before");
  }
}

/// Moves each score to its class's place, and gives the other classes minus infinity. It works backwards, so
/// that it overwrites no score that is still to be moved.
void ScoreRule::spread_scores(double* values, std::size_t rows) const {
  for (std::size_t row = rows; row-- > 0;) {
    std::size_t left = score_classes_.size();
    for (std::size_t place = scores_; place-- > 0;) {
      const bool has_score = left > 0 && std::cmp_equal(score_classes_[left - 1], place);
      values[(row * scores_) + place] =
          has_score ? values[(row * score_classes_.size()) + --left] : -infinity;
    }
  }
}

void ScoreRule::check_settings(Fields& fields) {
  Boundary::check_settings(fields);
  read_probability(fields);
  std::ignore = read_link_slope(fields);
  fields.flag("multilabel", false);
}

Signature ScoreRule::signature(std::size_t features) const {
  Signature signature{.methods = {Method::predict, Method::decision_function, Method::score},
                      .input_width = features,
                      .classes = labels_.tensor(),
                      .prediction = {.width = labels_.outputs()},
                      .probabilities = {.width = probability_count()},
                      .decision = {.width = scores_}};
  if (probability_ != Probability::none)
    signature.methods.insert(signature.methods.begin() + 1, Method::predict_proba);
  return signature;
}

/// Replaces each score by a number from 0 to 1.
void ScoreRule::squash(double* values, std::size_t count) const {
  if (probability_ == Probability::clipped_shares) {
    for (double& value : std::span(values, count)) value = (std::clamp(value, -1.0, 1.0) + 1) / 2;
    return;
  }
  if (probability_ == Probability::sigmoid_shares) drop_underflows<double>(values, count);
  kernels::activate({kernels::Function::sigmoid}, values, count);
}

/// Replaces scores by probabilities. With a single score, `values` must have room for two values a row.
void ScoreRule::to_probabilities(double* values, std::size_t rows) const {
  for (std::size_t i = 0; i < rows * scores_ && slope_ != 1; ++i) values[i] *= slope_;
  if (scores_ == 1 && !multilabel_) {
    // The softmax of (-s, s) is the logistic function of 2s. The loop runs backwards so that spreading each
    // score over two places overwrites none that is still to be read.
    const double factor = probability_ == Probability::softmax ? 2 : 1;
    for (std::size_t i = rows; i-- > 0;) {
      const double score = factor * values[i];
      values[2 * i] = -score;
      values[2 * i + 1] = score;
    }
    return squash(values, 2 * rows);
  }
  if (probability_ == Probability::sigmoids) return squash(values, rows * scores_);
  if (probability_ == Probability::sigmoid_shares || probability_ == Probability::clipped_shares) {
    squash(values, rows * scores_);
    return to_shares(values, rows, scores_, true);
  }
  if (probability_ == Probability::logistic) {
    // Each class gets its logistic probability, and a row is then scaled to sum to 1. Very low scores would
    // make that 0 / 0, so take logarithms, -softplus(-s), and let the softmax below do the scaling.
    const auto negate = [&] { std::transform(values, values + rows * scores_, values, std::negate()); };
    negate();
    kernels::activate({kernels::Function::softplus}, values, rows * scores_);
    negate();
  }
  kernels::softmax_rows(values, rows, scores_);
}

Tensor ScoreRule::run(Method method, const Block& rows, BlockPlan plan, BlockFunction scores) const {
  if (score_classes_.empty()) return answer(method, rows, plan, scores);
  return answer(method, rows, plan, [&](const RowBlock& block, double* out) {
    scores(block, out);
    spread_scores(out, block.count);
  });
}

Tensor ScoreRule::answer(Method method, const Block& rows, BlockPlan plan, BlockFunction scores) const {
  if (method == Method::decision_function) {
    return map_rows(rows, plan, scores_ == 1 && !multilabel_ ? std::nullopt : std::optional(scores_), scores);
  }
  if (method == Method::predict_proba) {
    return map_rows(rows, plan, probability_count(), [&](const RowBlock& block, double* out) {
      scores(block, out);
      to_probabilities(out, block.count);
    });
  }
  plan.scratch += scores_;
  return labels_.predict(rows, plan, [&](const RowBlock& block, std::size_t* out) {
    const Scratch<double> values(block.count * scores_);
    scores(block, values.data());
    for (std::size_t i = 0; i < block.count * labels_.outputs(); ++i) {
      out[i] = is_binary() ? std::size_t{boundary_.is_positive(values[i])}
                           : first_maximum(&values[i * scores_], scores_);
    }
  });
}

VoteRule::VoteRule(Fields& fields, std::string_view classes)
    : labels_(fields, classes, fields.has("class_counts")), last_wins_(last_wins(fields)) {}

void VoteRule::check_settings(Fields& fields) { last_wins(fields); }

Signature VoteRule::signature(std::size_t features) const {
  return {.methods = {Method::predict, Method::predict_proba, Method::score},
          .input_width = features,
          .classes = labels_.tensor(),
          .prediction = {.width = labels_.outputs()},
          .probabilities = {.width = labels_.size()}};
}

Tensor VoteRule::run(Method method, const Block& rows, BlockPlan plan, BlockFunction shares) const {
  const std::size_t classes = labels_.size();
  if (method == Method::predict_proba) return map_rows(rows, plan, classes, shares);
  plan.scratch += classes;
  return labels_.predict(rows, plan, [&](const RowBlock& block, std::size_t* out) {
    const Scratch<double> values(block.count * classes);
    shares(block, values.data());
    const std::size_t outputs = labels_.outputs();
    for (std::size_t output = 0; output < outputs; ++output) {
      const std::size_t begin = labels_.offset(output);
      const std::size_t count = labels_.offset(output + 1) - begin;
      for (std::size_t i = 0; i < block.count; ++i) {
        const double* const group = &values[i * classes + begin];
        out[i * outputs + output] =
            begin + (last_wins_ ? last_maximum(group, count) : first_maximum(group, count));
      }
    }
  });
}

}  // namespace modelkeep
