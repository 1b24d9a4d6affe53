#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "modelkeep/tensor.h"

namespace modelkeep::testing {

/// The signal of the rclib fixtures: entry (t, c) is sin(0.3 t + phase + c).
inline Tensor sines(std::size_t rows, double phase, std::size_t columns = 1) {
  std::vector<double> values;
  for (std::size_t t = 0; t < rows; ++t) {
    for (std::size_t c = 0; c < columns; ++c) {
      values.push_back(std::sin((0.3 * static_cast<double>(t)) + phase + static_cast<double>(c)));
    }
  }
  return {values, {rows, columns}};
}

/// A copy of rows [begin, end) of an f64 matrix.
inline Tensor slice(const TensorView& matrix, std::size_t begin, std::size_t end) {
  const std::size_t columns = matrix.shape()[1];
  return Tensor(TensorView(matrix.values<double>().data() + (begin * columns), {end - begin, columns}));
}

}  // namespace modelkeep::testing
