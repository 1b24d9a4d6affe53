#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "models/classical/blocks.h"
#include "models/kind.h"

namespace modelkeep {

/// A classifier's labels: the `classes` field, in a group for each output.
class ClassLabels {
 public:
  /// With `grouped`, the field `class_counts` divides the labels among several outputs.
  ClassLabels(Fields& fields, std::string_view name, bool grouped);
  /// The labels of one output, which the caller has checked. Unlike those above, they may repeat.
  explicit ClassLabels(const Tensor& labels) : tensor_(labels), grouped_(false), offsets_{0, labels.size()} {}

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] std::size_t size() const { return tensor_.size(); }
  [[nodiscard]] std::size_t outputs() const { return offsets_.size() - 1; }
  /// The number of outputs, if predictions have an axis for them.
  [[nodiscard]] std::optional<std::size_t> output_axis() const {
    return grouped_ ? std::optional(outputs()) : std::nullopt;
  }
  /// Where an output's labels start; `outputs()` gives the end of the last.
  [[nodiscard]] std::size_t offset(std::size_t output) const { return offsets_[output]; }

  /// Every row's labels. `choose` writes positions in `tensor()`, one for each row and output of a block.
  [[nodiscard]] Tensor predict(const TensorView& rows, const BlockPlan& plan,
                               FunctionRef<void(const RowBlock&, std::size_t*)> choose) const;

 private:
  Tensor tensor_;
  bool grouped_;
  std::vector<std::size_t> offsets_;
};

}  // namespace modelkeep
