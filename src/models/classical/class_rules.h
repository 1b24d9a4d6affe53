#pragma once

#include <cstddef>
#include <cstdint>

#include "models/classical/class_labels.h"

// The two ways in which a classifier's numbers become labels and probabilities.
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

/// When a single score means the second class: the field `positive_when`.
class Boundary {
 public:
  explicit Boundary(Fields& fields);
  [[nodiscard]] bool is_positive(double score) const { return score >= least_positive_; }

 private:
  double least_positive_;
};

/// For one score or a score for each class.
class ScoreRule {
 public:
  /// `scores` is how many a row has, and `source` the field that says so.
  ScoreRule(Fields& fields, std::size_t scores, std::string_view source);
  static void check_settings(Fields& fields);

  [[nodiscard]] Signature signature(std::size_t features) const;
  [[nodiscard]] Tensor run(Method method, const TensorView& rows, BlockPlan plan, BlockFunction scores) const;

 private:
  enum class Probability : std::uint8_t { none, logistic, softmax };
  static Probability read_probability(Fields& fields);
  void to_probabilities(double* values, std::size_t rows) const;

  ClassLabels labels_;
  Boundary boundary_;
  Probability probability_;
  std::size_t scores_;
};

/// For a share of the vote for each class, of one output or several.
class VoteRule {
 public:
  explicit VoteRule(Fields& fields, std::string_view classes = "classes");
  static void check_settings(Fields& fields);

  [[nodiscard]] const ClassLabels& labels() const { return labels_; }
  [[nodiscard]] Signature signature(std::size_t features) const;
  [[nodiscard]] Tensor run(Method method, const TensorView& rows, BlockPlan plan, BlockFunction shares) const;

 private:
  ClassLabels labels_;
  bool last_wins_;
};

}  // namespace modelkeep
