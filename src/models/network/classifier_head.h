#pragma once

#include <optional>

#include "models/classical/class_labels.h"
#include "models/kind.h"

namespace modelkeep::network {

/// Turns a network's outputs into labels and probabilities, as the fields `classes` and `multilabel` ask.
/// With neither, the outputs are the answer.
class ClassifierHead {
 public:
  /// `output_shape` is that of one sample.
  ClassifierHead(Fields& fields, const Shape& output_shape);

  [[nodiscard]] std::optional<Tensor> classes() const;
  /// The methods and what each gives, for a network whose last layer gives `outputs`.
  [[nodiscard]] Signature signature(Output outputs) const;
  [[nodiscard]] Tensor answer(Method method, Tensor outputs) const;

 private:
  std::optional<ClassLabels> labels_;
  bool multilabel_;
};

}  // namespace modelkeep::network
