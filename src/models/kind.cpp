#include "models/kind.h"

#include <array>
#include <utility>

#include "modelkeep/error.h"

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

Tensor Predictor::run_table(Method method, const Table& rows) const { return run(method, rows.to_matrix()); }

std::optional<double> Predictor::own_score(const Rows& /*rows*/, const Inputs& /*inputs*/) const {
  return std::nullopt;
}

std::vector<std::string> Predictor::transformed_names(const std::vector<std::string>& /*inputs*/) const {
  return {};
}

std::unique_ptr<Predictor> not_runnable(std::string reason) {
  return std::make_unique<NotRunnable>(std::move(reason));
}

}  // namespace modelkeep
