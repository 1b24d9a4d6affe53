#include "models/classical/linear_map.h"

#include "kernels/row_math.h"

namespace modelkeep {

void LinearMap::apply(const kernels::StridedRows<double>& rows, double* out) const {
  if (center_ == nullptr) return multiply(rows, out);
  // Subtracting center W from the bias once would be faster, but loses precision when the data lie far from
  // zero: the result would be a small difference between two large numbers.
  const Scratch<double> centered(rows.count * inputs());
  kernels::scale_rows(kernels::Scaling::subtract, rows.values, rows.count, inputs(), center_, nullptr,
                      centered.data());
  multiply({centered.data(), rows.count, inputs()}, out);
}

const kernels::PackedMatrix<double>& LinearMap::packed() const {
  using Packed = kernels::PackedMatrix<double>;
  return packed_.get([this] {
    return by_output_ ? Packed::from_transposed(weights_.values, outputs(), inputs(), bias_)
                      : Packed::from_rows(weights_.values, inputs(), outputs(), bias_);
  });
}

void LinearMap::multiply(const kernels::StridedRows<double>& rows, double* out) const {
  if (!uses_dot_products()) return kernels::multiply(rows, packed(), out, outputs());
  for (std::size_t j = 0; j < outputs(); ++j)
    kernels::dot_rows(rows, weights_.row(j), inputs(), bias_ == nullptr ? 0 : bias_[j], out + j, outputs());
}

void LinearMap::multiply(const kernels::StridedRows<float>& rows, double* out) const {
  for (std::size_t j = 0; j < outputs(); ++j)
    kernels::dot_rows(rows, weights_.row(j), inputs(), bias_ == nullptr ? 0 : bias_[j], out + j, outputs());
}

void LinearMap::multiply(const SparseBlock& rows, double* out) const {
  if (!uses_dot_products()) return kernels::multiply(rows.listed(), packed(), out);
  for (std::size_t j = 0; j < outputs(); ++j)
    kernels::dot_rows(rows.listed(), weights_.row(j), bias_ == nullptr ? 0 : bias_[j], out + j, outputs());
}

}  // namespace modelkeep
