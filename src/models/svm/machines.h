#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "models/classical/kernel_map.h"

namespace modelkeep {

/// The scores of a support vector model. A "machine" separates one pair of classes: its score is a weighted
/// sum of the kernel values between a row and the support vectors, plus an intercept. A classifier has a
/// machine for every pair, in the order of `for_each_pair`, and a regressor has one.
///
/// The machines share their support vectors, so each kernel value is computed once.
class Machines {
 public:
  /// A regressor passes 2 for `classes`. With `grouped`, the support vectors are sorted by class and the
  /// field `support_counts` says how many each class has; more than two classes require that.
  Machines(Fields& fields, std::size_t classes, bool grouped);

  [[nodiscard]] std::size_t features() const { return vectors_.columns; }
  [[nodiscard]] std::size_t count() const { return intercepts_.size(); }
  [[nodiscard]] BlockPlan plan(const Block& rows) const;

  [[nodiscard]] const KernelMap& kernel() const { return kernel_; }
  [[nodiscard]] const StoredMatrix& vectors() const { return vectors_; }
  /// A column for each support vector and a row for each class but the vector's own, as in LIBSVM. So in the
  /// machine of classes i < j, the vectors of class i have their weights in row j - 1, and those of class j
  /// in row i.
  [[nodiscard]] const StoredMatrix& coefficients() const { return coefficients_; }
  [[nodiscard]] std::span<const double> intercepts() const { return intercepts_; }
  /// Where each class's vectors start, and then their number. Vectors that are not grouped all count as the
  /// first class's.
  [[nodiscard]] std::span<const std::size_t> class_offsets() const { return class_offsets_; }

  /// Writes each machine's score for each row.
  void operator()(const RowBlock& block, double* out) const;
  /// The same from each row's kernel values with the support vectors.
  void add_up(const kernels::StridedRows<double>& kernel_values, double* out) const;

 private:
  /// A single machine with a linear kernel is a plane: its support vectors add up to one vector of weights.
  [[nodiscard]] bool is_plane() const {
    return count() == 1 && kernel_.function().type == KernelFunction::Type::linear;
  }
  [[nodiscard]] std::vector<double> plane_normal() const;

  StoredMatrix vectors_;
  KernelMap kernel_;
  StoredMatrix coefficients_;
  std::span<const double> intercepts_;
  std::vector<std::size_t> class_offsets_;
  Lazy<std::vector<double>> normal_;
};

}  // namespace modelkeep
