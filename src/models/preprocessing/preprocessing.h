#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/block_context.h"
#include "models/kind.h"

namespace modelkeep {

/// A transform that gives one value for each input, under the input's name. Its answers may depend on the
/// dtypes that the rows came in, so a subclass provides `run_block`.
class Rescaling : public Predictor {
 public:
  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const final {
    BlockContext context{CellTypes(rows.dtype())};
    return run_block(method, rows, context);
  }
  [[nodiscard]] Tensor run_block(Method method, const TensorView& rows,
                                 BlockContext& context) const override = 0;

  [[nodiscard]] std::vector<std::string> transformed_names(
      const std::vector<std::string>& inputs) const final {
    return inputs;
  }
};

std::unique_ptr<Predictor> open_standard_scaler(Fields& fields);
std::unique_ptr<Predictor> open_robust_scaler(Fields& fields);
std::unique_ptr<Predictor> open_max_abs_scaler(Fields& fields);
std::unique_ptr<Predictor> open_min_max_scaler(Fields& fields);
std::unique_ptr<Predictor> open_normalizer(Fields& fields);

}  // namespace modelkeep
