#include "core/lazy.h"
#include "modelkeep/error.h"
#include "models/kinds.h"
#include "models/reservoir/run.h"
#include "models/reservoir/validate.h"

namespace modelkeep {
namespace reservoir {
namespace {

/// The number of outputs, which is known once the readout is trained.
Width readout_width(const Record& network) {
  const Tensor* weights = stored_readout_weights(network);
  return weights == nullptr ? Width() : weights->shape().back();
}

/// A Model is immutable, so each call runs a copy of the reservoirs from a reset.
class EsnPredictor : public Predictor {
 public:
  explicit EsnPredictor(Fields& fields) : network_(&fields.source()), widths_(validate_network(fields)) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::transform, Method::score},
            .input_width = widths_.input(),
            .transformed_width = widths_.features,
            .prediction = {.width = readout_width(*network_)},
            .stateful = true};
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    const Tensor series = as_series(rows, {});
    const MatrixView inputs = view_of(series);
    const Matrix& weights = weights_.get([this] { return readout_weights(*network_); });
    if (method == Method::predict && weights.rows() == 0) throw InvalidInput(why_untrained(*network_));
    Stack stack = stack_.get([this] { return Stack(*network_); });
    stack.reset();
    if (method == Method::transform) {
      stack.lock(inputs.columns);
      return feature_rows(stack, inputs);
    }
    lock_for_readout(stack, *network_, inputs.columns);
    return predict_rows(stack, weights, inputs);
  }

 private:
  const Record* network_;
  Widths widths_;
  Lazy<Stack> stack_;
  Lazy<Matrix> weights_;
};

}  // namespace
}  // namespace reservoir

std::vector<Kind> reservoir_kinds() { return {{"esn", open_as<reservoir::EsnPredictor>}}; }

}  // namespace modelkeep
