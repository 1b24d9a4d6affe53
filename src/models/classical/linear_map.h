#pragma once

#include <cstddef>

#include "core/lazy.h"
#include "kernels/dense.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// Computes y = (x - center) W + bias for each row x. `bias` and `center` may be null. All three arrays are
/// borrowed and must outlive this.
class LinearMap {
 public:
  /// Whether the weights are stored as [outputs, inputs] or as [inputs, outputs].
  enum class WeightOrder : bool { row_per_output, row_per_input };

  LinearMap(StoredMatrix weights, WeightOrder order, const double* bias = nullptr,
            const double* center = nullptr)
      : weights_(weights), by_output_(order == WeightOrder::row_per_output), bias_(bias), center_(center) {}

  [[nodiscard]] std::size_t inputs() const { return by_output_ ? weights_.columns : weights_.rows; }
  [[nodiscard]] std::size_t outputs() const { return by_output_ ? weights_.rows : weights_.columns; }
  [[nodiscard]] std::size_t work() const { return weights_.size(); }
  /// Sparse rows stay sparse unless there is a center to subtract. See BlockPlan for `checks_late`.
  [[nodiscard]] BlockPlan plan(bool checks_late = false) const {
    return {.work = work(),
            .takes_float32 = center_ == nullptr && uses_dot_products(),
            .takes_sparse = center_ == nullptr,
            .work_per_entry = 8 + outputs(),
            .checks_late = checks_late};
  }

  /// Writes `outputs()` values for each row. The rows must be contiguous: their stride is `inputs()`.
  void apply(const kernels::StridedRows<double>& rows, double* out) const;
  /// The same for a block that may be sparse or f32, if `plan` allows that. All layouts give the same bits.
  template <std::same_as<RowBlock> Rows>
  void apply(const Rows& block, double* out) const {
    apply_to_block(block, out);
  }

 private:
  /// The matrix kernel spreads the outputs across a SIMD vector. With very few, dot products are faster.
  [[nodiscard]] bool uses_dot_products() const { return outputs() == 1 || (by_output_ && outputs() <= 3); }
  [[nodiscard]] const kernels::PackedMatrix<double>& packed() const;
  void multiply(const kernels::StridedRows<double>& rows, double* out) const;
  template <class Rows>
  void dot_products(const Rows& rows, double* out) const;
  void apply_to_block(const RowBlock& block, double* out) const;

  StoredMatrix weights_;
  bool by_output_;
  const double* bias_;
  const double* center_;
  Lazy<kernels::PackedMatrix<double>> packed_;
};

}  // namespace modelkeep
