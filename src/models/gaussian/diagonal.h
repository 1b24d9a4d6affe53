#pragma once

#include <span>
#include <vector>

#include "kernels/dense.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// As Whitening, for matrices that have only a diagonal: -|(x - means[k]) scales[k]|² / 2.
///
/// Multiplied out, that is two matrix products, of the row and of its squares. But they cancel, and lose
/// digits if a component is narrow for its distance from the others. Such a model sums the differences
/// themselves, which takes about twice as long.
class DiagonalWhitening {
 public:
  /// `scales` has the shape of `means`, which must outlive this.
  DiagonalWhitening(const StoredMatrix& means, std::span<const double> scales);

  /// Writes a value for each row and component. The rows must be contiguous.
  void exponents(const kernels::StridedRows<double>& rows, double* out) const;

 private:
  StoredMatrix means_;
  /// The weight of each squared difference.
  std::vector<double> weights_;
  std::vector<double> middle_;
  /// For rows that have been moved to `middle_`, and for their squares. Both are empty if they would cancel.
  kernels::PackedMatrix<double> of_rows_;
  kernels::PackedMatrix<double> of_squares_;
};

}  // namespace modelkeep
