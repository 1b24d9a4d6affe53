#include "models/network/classifier_head.h"

#include <algorithm>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"

namespace modelkeep::network {
namespace {

/// The probabilities of both classes, from that of the second.
template <class T>
Tensor with_complement(const Tensor& second) {
  TensorBuffer<T> both({second.size(), 2});
  T* out = both.data();
  for (const T probability : second.values<T>()) {
    *out++ = 1 - probability;
    *out++ = probability;
  }
  return std::move(both).finish();
}

template <class T>
Tensor above_half(const Tensor& probabilities) {
  TensorBuffer<std::int64_t> flags(probabilities.shape());
  std::ranges::transform(probabilities.values<T>(), flags.data(),
                         [](T probability) { return probability > T(0.5); });
  return std::move(flags).finish();
}

void choose_likeliest(const RowBlock& block, std::size_t* positions) {
  for (std::size_t i = 0; i < block.count; ++i) {
    const std::span<const double> row = block.row(i);
    positions[i] = row.size() == 1 ? std::size_t{row[0] > 0.5}
                                   : static_cast<std::size_t>(std::ranges::max_element(row) - row.begin());
  }
}

}  // namespace

ClassifierHead::ClassifierHead(Fields& fields, const Shape& output_shape)
    : multilabel_(fields.flag("multilabel", false)) {
  if (!fields.has("classes")) return;
  const Tensor& classes = fields.tensor("classes");
  const bool fits =
      output_shape == Shape{classes.size()} || (classes.size() == 2 && output_shape == Shape{1});
  if (classes.rank() != 1 || classes.size() < 2 || !fits || multilabel_)
    fields.refuse("classes", "a label for each of the outputs " + shape_text(output_shape));
  if (dtype_bits(classes.dtype()) % 8 != 0) fields.refuse("classes", "numbers or text");
  labels_.emplace(classes);
}

std::optional<Tensor> ClassifierHead::classes() const {
  return labels_ ? std::optional(labels_->tensor()) : std::nullopt;
}

Signature ClassifierHead::signature(Output outputs) const {
  Signature signature{
      .methods = {Method::predict}, .classes = classes(), .prediction = outputs, .probabilities = outputs};
  if (labels_ || multilabel_) signature.methods.push_back(Method::predict_proba);
  if (!multilabel_) signature.methods.push_back(Method::score);
  if (multilabel_) signature.prediction.dtype = DType::i64;
  if (labels_) {
    signature.prediction.width = 1;
    signature.probabilities.width = labels_->size();
  }
  return signature;
}

Tensor ClassifierHead::answer(Method method, Tensor outputs) const {
  const bool single = outputs.dtype() == DType::f32;
  if (multilabel_ && method == Method::predict)
    return single ? above_half<float>(outputs) : above_half<double>(outputs);
  if (!labels_) return outputs;
  if (method == Method::predict) {
    const BlockPlan any_values{.accepted = {.missing = true, .bound = std::nullopt}};
    return labels_->predict(outputs, any_values, [](const RowBlock& block, std::size_t* positions) {
      choose_likeliest(block, positions);
    });
  }
  if (outputs.shape()[1] == labels_->size()) return outputs;
  return single ? with_complement<float>(outputs) : with_complement<double>(outputs);
}

}  // namespace modelkeep::network
