#include "models/pipeline/step_predictor.h"

#include <map>

namespace modelkeep::pipeline {
namespace {

/// For each text input, everything that the steps which read it know of it.
auto known_texts(const Step& step) {
  std::map<std::size_t, KnownText> by_input;
  step.visit_known_text([&](std::size_t input, const KnownText& known) {
    KnownText& all = by_input[input];
    all.texts.insert(all.texts.end(), known.texts.begin(), known.texts.end());
    all.takes_missing = all.takes_missing || known.takes_missing;
    all.is_document = all.is_document || known.is_document;
    if (known.holds_hash_of) all.holds_hash_of = known.holds_hash_of;
  });
  std::map<std::size_t, std::shared_ptr<const KnownText>> shared;
  for (auto& [input, known] : by_input) shared[input] = std::make_shared<const KnownText>(std::move(known));
  return shared;
}

class StepPredictor final : public BlockPredictor {
 public:
  StepPredictor(StepPointer step, Fields& fields)
      : step_(std::move(step)),
        output_names_(fields.optional_tensor("outputs", DType::text, {step_->shape().outputs.size()})) {
    const ColumnTypes& inputs = step_->shape().inputs;
    if (inputs.count(ColumnType::text) > 0) check_width(fields, "", inputs.size(), max_listed_width);
  }

  [[nodiscard]] Signature signature() const override {
    const StepShape& shape = step_->shape();
    Signature signature = shape.answers;
    signature.input_width = shape.inputs.size();
    signature.widest_row = shape.widest();
    signature.checks_own_shape = false;
    signature.column_wise = false;
    if (signature.has(Method::transform)) signature.transformed_width = shape.outputs.size();
    // A model too wide to describe its inputs one by one counts those that it never reads as numbers too.
    if (shape.inputs.size() <= max_listed_width &&
        shape.inputs.count(ColumnType::number) < shape.inputs.size())
      signature.column_types = shape.inputs.listed();
    signature.known_texts = known_texts(*step_);
    const std::size_t text_outputs = shape.outputs.count(ColumnType::text);
    if (text_outputs > 0) signature.transformed_dtype = DType::text;
    if (text_outputs > 0 && text_outputs < shape.outputs.size())
      signature.cannot_run =
          "this model gives both text and numbers, so it can only be a step before an encoder";
    return signature;
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    return step_->run_any(method, rows, context);
  }

  [[nodiscard]] std::vector<std::string> transformed_names(
      const std::vector<std::string>& /*inputs*/) const override {
    if (output_names_ == nullptr) return {};
    return {output_names_->values<std::string>().begin(), output_names_->values<std::string>().end()};
  }

 private:
  StepPointer step_;
  const Tensor* output_names_;
};

}  // namespace

std::unique_ptr<Predictor> predictor_of(StepPointer step, Fields& fields) {
  return std::make_unique<StepPredictor>(std::move(step), fields);
}

}  // namespace modelkeep::pipeline
