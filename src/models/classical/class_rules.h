#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "models/classical/class_labels.h"

// How a classifier's numbers become labels and probabilities. A kind computes either unbounded scores, as
// linear models and boosted trees do, or shares of a vote, as forests and nearest neighbours do. It then
// hands its function to ScoreRule or VoteRule, which implement the classifier's methods on top of it.
namespace modelkeep {

/// The position of the first of the largest values.
[[nodiscard]] inline std::size_t first_maximum(const double* values, std::size_t count) {
  std::size_t best = 0;
  double largest = values[0];
  for (std::size_t i = 1; i < count; ++i) {
    best = values[i] > largest ? i : best;
    largest = values[i] > largest ? values[i] : largest;
  }
  return best;
}

/// The position of the last of them.
[[nodiscard]] std::size_t last_maximum(const double* values, std::size_t count);

/// Divides each row of a matrix by its sum. A row whose sum is 0 stays as it is, or with `even` gets equal
/// shares.
void to_shares(double* values, std::size_t rows, std::size_t width, bool even);

/// Gives minus infinity to each score whose sigmoid, 1 / (1 + exp(-score)), is 0 in a float of type T because
/// the exponential overflows.
template <class T>
void drop_underflows(double* scores, std::size_t count) {
  const double lowest = -std::log(static_cast<double>(std::numeric_limits<T>::max()));
  for (std::size_t i = 0; i < count; ++i)
    scores[i] = scores[i] < lowest ? -std::numeric_limits<double>::infinity() : scores[i];
}

/// Decides between two classes from a single score. Libraries disagree about a score at or very near zero, so
/// the field `positive_when` says which rule the model was trained with, unless `score_threshold` moves the
/// boundary.
class Boundary {
 public:
  explicit Boundary(Fields& fields);
  /// Validates the fields that the constructor reads, for an unfitted model.
  static void check_settings(Fields& fields);

  /// Whether `score` means the second class.
  [[nodiscard]] bool is_positive(double score) const { return score >= least_positive_; }

 private:
  double least_positive_;
};

/// A classifier that has a score for each class, or a single score if there are two classes. If it is
/// `multilabel`, each score chooses between the same two classes for an output of its own.
class ScoreRule {
 public:
  /// `scores` is the number of scores for a row. `source` names what fixed that number, for the error that a
  /// wrong number of labels gets.
  ScoreRule(Fields& fields, std::size_t scores, std::string_view source);
  static void check_settings(Fields& fields);

  [[nodiscard]] Signature signature(std::size_t features) const;
  [[nodiscard]] Tensor run(Method method, const Block& rows, BlockPlan plan, BlockFunction scores) const;

 private:
  enum class Probability : std::uint8_t { none, logistic, softmax, sigmoids, sigmoid_shares, clipped_shares };
  static Probability read_probability(Fields& fields);
  /// Whether each score chooses between two classes, rather than standing for one.
  [[nodiscard]] bool is_binary() const { return scores_ == 1 || multilabel_; }
  [[nodiscard]] std::size_t probability_count() const { return multilabel_ ? scores_ : labels_.size(); }
  void read_score_classes(Fields& fields);
  void spread_scores(double* values, std::size_t rows) const;
  [[nodiscard]] Tensor answer(Method method, const Block& rows, BlockPlan plan, BlockFunction scores) const;
  void squash(double* values, std::size_t count) const;
  void to_probabilities(double* values, std::size_t rows) const;

  ClassLabels labels_;
  Boundary boundary_;
  Probability probability_;
  double slope_;
  bool multilabel_;
  std::size_t scores_;
  /// The class of each score that the kind computes, if some classes have none. `scores_` then counts all.
  std::span<const std::int32_t> score_classes_;
};

/// A classifier that has a share of the vote for each class, which is also its probability. The largest share
/// wins, separately for each output. It reads the labels and the fields `class_counts` and `tie`.
class VoteRule {
 public:
  explicit VoteRule(Fields& fields, std::string_view classes = "classes");
  static void check_settings(Fields& fields);

  [[nodiscard]] const ClassLabels& labels() const { return labels_; }
  [[nodiscard]] Signature signature(std::size_t features) const;
  [[nodiscard]] Tensor run(Method method, const Block& rows, BlockPlan plan, BlockFunction shares) const;

 private:
  ClassLabels labels_;
  bool last_wins_;
};

}  // namespace modelkeep
