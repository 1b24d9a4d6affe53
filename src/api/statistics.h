#pragma once

#include <array>
#include <cstddef>

#include "modelkeep/tensor.h"

namespace modelkeep {

/// All but `non_finite` are about the finite values, and mean nothing if there are none.
struct Statistics {
  std::size_t finite = 0;
  std::size_t non_finite = 0;
  double lowest = 0;
  double highest = 0;
  double mean = 0;
  /// Counts in bins of equal width from `lowest` to `highest`; all in the first if those are equal.
  std::array<std::size_t, 16> histogram = {};
};

/// `tensor` holds real numbers. The result does not depend on the number of threads.
[[nodiscard]] Statistics statistics_of(const TensorView& tensor);

}  // namespace modelkeep
