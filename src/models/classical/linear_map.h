#pragma once

#include <cstddef>

#include "core/lazy.h"
#include "kernels/dense.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// y = (x - center) W + bias, over arrays that outlive it. `bias` and `center` may be null.
class LinearMap {
 public:
  enum class Layout : bool { row_per_output, row_per_input };

  LinearMap(StoredMatrix weights, Layout layout, const double* bias = nullptr, const double* center = nullptr)
      : weights_(weights), by_output_(layout == Layout::row_per_output), bias_(bias), center_(center) {}

  [[nodiscard]] std::size_t inputs() const { return by_output_ ? weights_.columns : weights_.rows; }
  [[nodiscard]] std::size_t outputs() const { return by_output_ ? weights_.rows : weights_.columns; }
  [[nodiscard]] std::size_t work() const { return weights_.size(); }

  /// `rows` and `out` are dense.
  void apply(const kernels::StridedRows<double>& rows, double* out) const;

 private:
  void multiply(const kernels::StridedRows<double>& rows, double* out) const;

  StoredMatrix weights_;
  bool by_output_;
  const double* bias_;
  const double* center_;
  Lazy<kernels::PackedMatrix<double>> packed_;
};

}  // namespace modelkeep
