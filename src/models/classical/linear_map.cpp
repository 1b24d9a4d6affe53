#include "models/classical/linear_map.h"

#include "kernels/row_math.h"

namespace modelkeep {

const kernels::PackedMatrix<double>& LinearMap::packed() const {
  using Packed = kernels::PackedMatrix<double>;
  return packed_.get([this] {
    return by_output_ ? Packed::from_transposed(weights_.values, outputs(), inputs(), bias_)
                      : Packed::from_rows(weights_.values, inputs(), outputs(), bias_);
  });
}

template <class Rows>
void LinearMap::dot_products(const Rows& rows, double* out) const {
  for (std::size_t j = 0; j < outputs(); ++j)
    kernels::dot_rows(rows, weights_.row(j), inputs(), bias_ == nullptr ? 0 : bias_[j], out + j, outputs());
}

void LinearMap::multiply(const kernels::StridedRows<double>& rows, double* out) const {
  if (uses_dot_products()) return dot_products(rows, out);
  kernels::multiply(rows, packed(), out, outputs());
}

void LinearMap::apply(const kernels::StridedRows<double>& rows, double* out) const {
  if (center_ == nullptr) return multiply(rows, out);
  // Subtracting center W from the bias once would be faster, but loses precision when the data lie far from
  // zero: the result would be a small difference between two large numbers.
  const Scratch<double> centered(rows.count * inputs());
  kernels::scale_rows(kernels::Scaling::subtract, rows.values, rows.count, inputs(), center_, nullptr,
                      centered.data());
  multiply({.values = centered.data(), .count = rows.count, .stride = inputs(), .upcoming = rows.upcoming},
           out);
}

void LinearMap::apply_to_block(const RowBlock& block, double* out) const {
  if (block.floats != nullptr) return dot_products(block.float_rows(), out);
  if (block.sparse == nullptr) return apply(static_cast<const kernels::StridedRows<double>&>(block), out);
  if (uses_dot_products()) return dot_products(block.sparse->listed(), out);
  kernels::multiply(block.sparse->listed(), packed(), out);
}

}  // namespace modelkeep
