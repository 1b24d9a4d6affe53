#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "models/classical/blocks.h"
#include "models/kind.h"

namespace modelkeep {

/// One label as bytes, which are equal for equal labels of the same dtype.
[[nodiscard]] std::string_view label_bytes(const Tensor& labels, std::size_t index);

/// A classifier's labels, which may be text or numbers of any whole-byte dtype. Kinds compute positions in
/// this list, and this class turns the positions into labels.
///
/// A classifier with several outputs has a group of labels for each, stored one after another.
class ClassLabels {
 public:
  /// Reads the labels from the field `name`, and refuses a label that its group lists twice. With `grouped`,
  /// the field `class_counts` gives the size of each group; otherwise there is one group.
  ClassLabels(Fields& fields, std::string_view name, bool grouped);
  /// The labels of one output, which the caller has checked. Unlike those above, they may repeat.
  explicit ClassLabels(const Tensor& labels) : tensor_(labels), grouped_(false), offsets_{0, labels.size()} {}

  /// Makes one group of labels serve each of `outputs` outputs. `offset` may no longer be called.
  void share_among(std::size_t outputs) {
    grouped_ = true;
    offsets_.assign(outputs + 1, 0);
  }

  [[nodiscard]] const Tensor& tensor() const { return tensor_; }
  [[nodiscard]] std::size_t size() const { return tensor_.size(); }
  [[nodiscard]] std::size_t outputs() const { return offsets_.size() - 1; }
  /// The number of outputs, if predictions have an axis for them.
  [[nodiscard]] std::optional<std::size_t> output_axis() const {
    return grouped_ ? std::optional(outputs()) : std::nullopt;
  }
  /// The position of the first label of `output`. `offset(outputs())` is the total number of labels.
  [[nodiscard]] std::size_t offset(std::size_t output) const { return offsets_[output]; }

  /// Returns the labels of every row, in the labels' own dtype. For each block, `choose` must write one
  /// position in `tensor()` for each row and output.
  [[nodiscard]] Tensor predict(const Block& rows, const BlockPlan& plan,
                               FunctionRef<void(const RowBlock&, std::size_t*)> choose) const;

 private:
  Tensor tensor_;
  bool grouped_;
  std::vector<std::size_t> offsets_;
};

}  // namespace modelkeep
