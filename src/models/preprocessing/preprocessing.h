#pragma once

#include <memory>
#include <string>
#include <vector>

#include "models/block.h"

namespace modelkeep {

/// A transform that gives one value for each input, under the input's name.
class Rescaling : public BlockPredictor {
 public:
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
