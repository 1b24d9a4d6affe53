#include <fmt/format.h>

#include <utility>

#include "core/text.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

class ModelStep final : public BlockStep {
 public:
  ModelStep(std::unique_ptr<Predictor> predictor, Signature signature, const Fields& fields)
      : predictor_(std::move(predictor)) {
    if (!signature.cannot_run.empty()) fields.fail("", signature.cannot_run);
    if (signature.input_width.value_or(0) == 0) fields.fail("", "a step must know how many columns it takes");
    check_width(fields, "", *signature.input_width);
    check_width(fields, "", signature.transformed_width.value_or(0));
    shape_.inputs = {*signature.input_width, ColumnType::number};
    shape_.outputs = {signature.transformed_width.value_or(0), ColumnType::number};
    shape_.answers = std::move(signature);
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    context.is_step = true;
    return predictor_->run_any(method, rows, context);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return shape_.answers.column_wise ? std::optional(output) : std::nullopt;
  }

 private:
  std::unique_ptr<Predictor> predictor_;
};

}  // namespace

StepPointer open_model_step(const Kind& kind, const Fields& entry, Fields& fields) {
  std::unique_ptr<Predictor> predictor = kind.open != nullptr ? kind.open(fields) : nullptr;
  Signature signature = predictor ? predictor->signature() : Signature();
  // Blocks of rows go through a pipeline in any order, which a model with a state cannot allow.
  if (!predictor || signature.stateful)
    entry.fail("kind", fmt::format("a model of kind {} cannot be a step", in_quotes(kind.name)));
  return std::make_unique<ModelStep>(std::move(predictor), std::move(signature), fields);
}

}  // namespace modelkeep::pipeline
