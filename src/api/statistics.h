#pragma once

#include <array>
#include <cstddef>

#include "core/function_ref.h"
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

using PieceVisitor = FunctionRef<void(const TensorView& piece)>;

/// `for_each_piece` goes through a tensor of real numbers in order, and is called twice: the histogram needs
/// the range. The result does not depend on the number of threads.
[[nodiscard]] Statistics statistics_of(FunctionRef<void(PieceVisitor)> for_each_piece);

}  // namespace modelkeep
