#include <utility>

#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

class ModelStep final : public Step {
 public:
  ModelStep(const Kind& kind, Fields& fields)
      : predictor_(kind.open(fields)), keeps_columns_(kind.name.ends_with("_scaler")) {
    Signature signature = predictor_->signature();
    if (!signature.cannot_run.empty()) fields.fail("", signature.cannot_run);
    if (signature.input_width.value_or(0) == 0) fields.fail("", "a step must know how many columns it takes");
    check_width(fields, "", *signature.input_width);
    check_width(fields, "", signature.transformed_width.value_or(0));
    layout_ = {.inputs = std::vector(*signature.input_width, ColumnType::number),
               .outputs = std::vector(signature.transformed_width.value_or(0), ColumnType::number),
               .methods = std::move(signature.methods),
               .classes = std::move(signature.classes),
               .sums_score = kind.name == "kmeans"};
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows, Block& /*block*/) const override {
    if (method == Method::score) {
      return Tensor(std::vector{predictor_->own_score(rows, {.width = layout_.inputs.size()}).value_or(0)});
    }
    return predictor_->run(method, rows);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return keeps_columns_ ? std::optional(output) : std::nullopt;
  }

 private:
  std::unique_ptr<Predictor> predictor_;
  bool keeps_columns_;
};

}  // namespace

StepPointer open_model_step(const Kind& kind, Fields& fields) {
  return std::make_unique<ModelStep>(kind, fields);
}

}  // namespace modelkeep::pipeline
