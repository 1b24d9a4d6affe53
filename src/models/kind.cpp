#include "models/kind.h"

#include <algorithm>
#include <array>
#include <utility>

#include "modelkeep/error.h"
#include "models/block_context.h"

namespace modelkeep {
namespace {

class NotRunnable final : public Predictor {
 public:
  explicit NotRunnable(std::string reason) : reason_(std::move(reason)) {}
  [[nodiscard]] Signature signature() const override { return {.cannot_run = reason_}; }
  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& /*rows*/) const override {
    throw InvalidInput(reason_);
  }

 private:
  std::string reason_;
};

}  // namespace

std::string_view method_name(Method method) {
  constexpr std::array<std::string_view, 7> names = {"predict",       "predict_proba", "decision_function",
                                                     "score_samples", "transform",     "inverse_transform",
                                                     "score"};
  return names.at(static_cast<std::size_t>(method));
}

bool Signature::has(Method method) const { return std::ranges::find(methods, method) != methods.end(); }

Output Signature::output_of(Method method) const {
  switch (method) {
    case Method::predict: return {classes ? classes->dtype() : prediction.dtype, prediction.width};
    case Method::predict_proba: return probabilities;
    case Method::decision_function: return decision;
    case Method::transform: return {transformed_dtype, transformed_width};
    case Method::inverse_transform: return {DType::f64, input_width};
    case Method::score_samples:
    case Method::score: break;
  }
  return {};
}

Tensor Predictor::run_block(Method method, const TensorView& rows, BlockContext& context) const {
  context.types = CellTypes();
  return run(method, rows);
}

std::vector<std::string> Predictor::transformed_names(const std::vector<std::string>& /*inputs*/) const {
  return {};
}

std::unique_ptr<Predictor> not_runnable(std::string reason) {
  return std::make_unique<NotRunnable>(std::move(reason));
}

}  // namespace modelkeep
