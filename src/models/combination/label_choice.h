#pragma once

#include <cstddef>
#include <cstdint>

#include "models/classical/class_labels.h"

namespace modelkeep::combination {

/// Turns the numbers of a combination's `predict` into labels, as the recipe's field `choose` says.
class LabelChoice {
 public:
  /// `fields` are the combination's. `width` is the number of values that the recipe gives for a row.
  LabelChoice(Fields& fields, Fields& recipe, std::size_t width);

  [[nodiscard]] const ClassLabels& labels() const { return labels_; }
  /// `values` is an f64 matrix.
  [[nodiscard]] Tensor choose(const Tensor& values) const;

 private:
  enum class Rule : std::uint8_t { first_largest, last_largest, position, above, at_least };

  /// The position in `labels_` that one value of an output stands for.
  [[nodiscard]] std::size_t label_of(double value, std::size_t output) const;

  ClassLabels labels_;
  Rule rule_;
  double threshold_ = 0;
  /// The class of a value that passes the threshold.
  std::size_t passed_ = 1;
};

}  // namespace modelkeep::combination
