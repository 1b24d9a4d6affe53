#pragma once

#include <cstddef>

#include "kernels/dense.h"

// The product of dense.h with the steps that follow it in a residual network. They are done while each sum is
// still in a register, and give the same bits as the separate kernels of layers.h.
namespace modelkeep::kernels {

/// What happens between a product's sum, bias included, and its activation. Null parts are left out.
template <class T>
struct AfterSum {
  /// First, (x - center) * scale + shift. Each has a value for every column, padded to a whole panel.
  const T* center = nullptr;
  const T* scale = nullptr;
  const T* shift = nullptr;
  /// Then this matrix is added. It is laid out like the output, and must not overlap it.
  const T* addend = nullptr;
};

void multiply(const StridedRows<float>& rows, const PackedMatrix<float>& weights, float* out,
              std::size_t out_stride, ProductOptions options, const AfterSum<float>& after);
void multiply(const StridedRows<double>& rows, const PackedMatrix<double>& weights, double* out,
              std::size_t out_stride, ProductOptions options, const AfterSum<double>& after);

}  // namespace modelkeep::kernels
