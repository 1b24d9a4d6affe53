#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "models/classical/kernel_map.h"

namespace modelkeep {

/// The support vector machines of every pair of classes, which share their vectors. A regressor has the one
/// machine that two classes have.
class Machines {
 public:
  Machines(Fields& fields, std::size_t classes, bool grouped);

  [[nodiscard]] std::size_t features() const { return vectors_.columns; }
  [[nodiscard]] std::size_t count() const { return intercepts_.size(); }
  [[nodiscard]] BlockPlan plan() const;

  /// Writes each machine's score for each row.
  void operator()(const RowBlock& block, double* out) const;

 private:
  void add_up(const kernels::StridedRows<double>& kernel_values, double* out) const;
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
