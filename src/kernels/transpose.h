#pragma once

#include "kernels/dense.h"
#include "modelkeep/tensor.h"

namespace modelkeep::kernels {

/// Views an f64 tensor of rank 2 as a matrix.
[[nodiscard]] MatrixView view_of(const TensorView& matrix);

/// Writes the transpose of `source` to `out`, in row-major order with no gaps.
void transpose(const MatrixView& source, double* out);

[[nodiscard]] Tensor transposed_tensor(const MatrixView& source);

}  // namespace modelkeep::kernels
