#pragma once

#include <cstddef>
#include <deque>
#include <string_view>
#include <vector>

#include "modelkeep/model.h"
#include "models/reservoir/train.h"

namespace modelkeep::reservoir {

/// Throws ShapeMismatch unless `found` equals `expected`. `what` is the noun for the things counted.
void expect_values(std::size_t found, std::size_t expected, std::string_view what);

/// Checks the series that a caller gave for training, and keeps them as f64 matrices.
class TrainingData {
 public:
  /// `expected` describes the inputs that the network takes. The caller's data must outlive this.
  void add(const Rows& inputs, const Inputs& expected, const TensorView& targets, std::size_t washout);

  [[nodiscard]] const std::vector<Series>& series() const { return series_; }

 private:
  std::deque<Tensor> kept_;
  std::vector<Series> series_;
};

}  // namespace modelkeep::reservoir
