#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "kernels/dense.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// Computes -|(x - means[k]) matrices[k]|² / 2 for each row x and component k.
///
/// The matrices are cut into bands of a few columns, and one product takes the same band of them all. They
/// are most often upper triangular, so an early band needs only the first features, which nearly halves the
/// work.
class Whitening {
 public:
  static constexpr std::size_t band_width = kernels::PackedMatrix<double>::panel_width;

  /// `matrices` holds a square row-major matrix for each of the means.
  Whitening(const StoredMatrix& means, std::span<const double> matrices);

  /// Writes a value for each row and component. The rows must be contiguous.
  void exponents(const kernels::StridedRows<double>& rows, double* out) const;

 private:
  [[nodiscard]] kernels::PackedMatrix<double> pack_band(const StoredMatrix& means, const double* matrices,
                                                        std::size_t first) const;

  std::size_t components_;
  std::vector<double> middle_;
  std::vector<kernels::PackedMatrix<double>> bands_;
};

}  // namespace modelkeep
