#include "models/classical/class_rules.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "kernels/activations.h"

namespace modelkeep {
namespace {

bool last_wins(Fields& fields) { return fields.choice("tie", {"first", "last"}, 0) == 1; }

std::size_t last_maximum(const double* values, std::size_t count) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < count; ++i) best = values[i] >= values[best] ? i : best;
  return best;
}

}  // namespace

Boundary::Boundary(Fields& fields) {
  // 1 / (1 + exp(-s)) rounds to a half for as long as exp(-s) rounds to at most 1 + 2^-52.
  constexpr std::array least{std::numeric_limits<double>::denorm_min(), 0.0, -0x1.8p-52};
  least_positive_ = least.at(fields.choice(
      "positive_when", {"score_above_zero", "score_at_least_zero", "probability_at_least_half"}, 0));
}

ScoreRule::Probability ScoreRule::read_probability(Fields& fields) {
  return static_cast<Probability>(fields.choice("probability", {"none", "logistic", "softmax"}, 0));
}

ScoreRule::ScoreRule(Fields& fields, std::size_t scores, std::string_view source)
    : labels_(fields, "classes", false),
      boundary_(fields),
      probability_(read_probability(fields)),
      scores_(scores) {
  const std::size_t classes = std::max<std::size_t>(scores, 2);
  if (labels_.size() != classes) {
    fields.refuse("classes",
                  fmt::format("{} labels, as {} gives {}", classes, source, counted(scores, "score")));
  }
}

void ScoreRule::check_settings(Fields& fields) {
  Boundary{fields};
  read_probability(fields);
}

Signature ScoreRule::signature(std::size_t features) const {
  Signature signature{.methods = {Method::predict, Method::decision_function, Method::score},
                      .input_width = features,
                      .classes = labels_.tensor()};
  if (probability_ != Probability::none)
    signature.methods.insert(signature.methods.begin() + 1, Method::predict_proba);
  return signature;
}

/// In place: `values` holds the scores and has room for the probabilities.
void ScoreRule::to_probabilities(double* values, std::size_t rows) const {
  if (scores_ == 1) {
    const double factor = probability_ == Probability::softmax ? 2 : 1;
    for (std::size_t i = rows; i-- > 0;) {
      const double score = factor * values[i];
      values[2 * i] = -score;
      values[2 * i + 1] = score;
    }
    return kernels::activate({kernels::Function::sigmoid}, values, 2 * rows);
  }
  if (probability_ == Probability::logistic) {
    // By way of log-probabilities, so that very low scores do not divide zero by zero.
    const auto negate = [&] { std::transform(values, values + rows * scores_, values, std::negate()); };
    negate();
    kernels::activate({kernels::Function::softplus}, values, rows * scores_);
    negate();
  }
  kernels::softmax_rows(values, rows, scores_);
}

Tensor ScoreRule::run(Method method, const TensorView& rows, BlockPlan plan, BlockFunction scores) const {
  if (method == Method::decision_function) {
    return map_rows(rows, plan, scores_ == 1 ? std::nullopt : std::optional(scores_), scores);
  }
  if (method == Method::predict_proba) {
    return map_rows(rows, plan, labels_.size(), [&](const RowBlock& block, double* out) {
      scores(block, out);
      to_probabilities(out, block.count);
    });
  }
  plan.scratch += scores_;
  return labels_.predict(rows, plan, [&](const RowBlock& block, std::size_t* out) {
    const Scratch<double> values(block.count * scores_);
    scores(block, values.data());
    for (std::size_t i = 0; i < block.count; ++i) {
      out[i] = scores_ == 1 ? std::size_t{boundary_.is_positive(values[i])}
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
          .classes = labels_.tensor()};
}

Tensor VoteRule::run(Method method, const TensorView& rows, BlockPlan plan, BlockFunction shares) const {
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
