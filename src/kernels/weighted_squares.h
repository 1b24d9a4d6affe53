#pragma once

#include <cstddef>

#include "kernels/dense.h"

namespace modelkeep::kernels {

/// out[i * count + k] = the sum over j of weights[k][j] (row i[j] - centers[k][j])². The rows are contiguous,
/// and `centers` and `weights` are row-major matrices of `count` rows as wide as they are. It runs on the
/// calling thread, and a row gets the same result wherever it is in a batch.
void weighted_squares(const StridedRows<double>& rows, const double* centers, const double* weights,
                      std::size_t count, double* out);

}  // namespace modelkeep::kernels
