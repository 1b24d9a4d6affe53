#pragma once

#include <cstdint>
#include <vector>

#include "core/lazy.h"
#include "kernels/distances.h"
#include "kernels/sparse_points.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// The kernel of an SVM or of kernel PCA: a measure of similarity between two rows. (It has nothing to do
/// with the SIMD routines in kernels/.) It reads the fields `kernel`, `gamma`, `degree` and `coef0`.
struct KernelFunction {
  enum class Type : std::uint8_t { linear, polynomial, rbf, sigmoid, cosine };

  /// Only a fitted model must state its `kernel` and `gamma`.
  KernelFunction(Fields& fields, bool fitted);
  /// Validates the fields that the constructor reads, for an unfitted model.
  static void check_settings(Fields& fields) { [[maybe_unused]] const KernelFunction checked(fields, false); }

  Type type;
  double gamma;
  unsigned degree;
  double coef0;
};

/// Evaluates a kernel function between input rows and a model's stored points, which must outlive this.
class KernelMap {
 public:
  KernelMap(const KernelFunction& function, StoredMatrix points) : function_(function), points_(points) {}

  [[nodiscard]] const KernelFunction& function() const { return function_; }
  [[nodiscard]] std::size_t features() const { return points_.columns; }
  [[nodiscard]] std::size_t points() const { return points_.rows; }
  /// The plan for `rows`, which stay sparse if that is faster.
  [[nodiscard]] BlockPlan plan(const Block& rows) const;
  /// The points as the rbf kernel compares sparse rows with them.
  [[nodiscard]] const kernels::SparsePoints& sparse_points() const;

  /// Returns the kernel's value for each row and point, as a row-major [rows, points] matrix.
  [[nodiscard]] Scratch<double> evaluate(const RowBlock& block) const;

 private:
  struct Prepared {
    kernels::Points packed;
    std::vector<double> lengths;  ///< Each point's Euclidean length; only the cosine kernel needs them.
  };
  [[nodiscard]] Prepared prepare() const;
  [[nodiscard]] const Prepared& prepared() const;
  /// Writes the squared distances for the rbf kernel, and the dot products for any other.
  void compare(const RowBlock& block, double* out) const;

  KernelFunction function_;
  StoredMatrix points_;
  Lazy<Prepared> prepared_;
  Lazy<kernels::SparsePoints> sparse_points_;
};

}  // namespace modelkeep
