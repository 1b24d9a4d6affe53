#include "models/svm/machines.h"

#include "kernels/row_math.h"
#include "models/classical/linear_map.h"
#include "models/svm/one_against_one.h"

namespace modelkeep {

Machines::Machines(Fields& fields, std::size_t classes, bool grouped)
    : vectors_(point_matrix(fields, "support_vectors")),
      kernel_(KernelFunction(fields, true), vectors_),
      coefficients_(finite_matrix(fields, "dual_coefficients", classes - 1, vectors_.rows)),
      intercepts_(finite_vector(fields, "intercepts", classes * (classes - 1) / 2)) {
  if (features() == 0) fields.refuse("support_vectors", "at least one feature");
  class_offsets_ = grouped ? group_offsets(fields, "support_counts", classes, 0, vectors_.rows)
                           : std::vector<std::size_t>{0, vectors_.rows, vectors_.rows};
}

BlockPlan Machines::plan(const Block& rows) const {
  if (is_plane()) return {.work = features(), .takes_sparse = true, .work_per_entry = 8};
  BlockPlan plan = kernel_.plan(rows);
  plan.work += coefficients_.size() + 32 * count();
  plan.scratch += count();
  return plan;
}

std::vector<double> Machines::plane_normal() const {
  std::vector<double> normal(features());
  for (std::size_t i = 0; i < vectors_.rows; ++i) {
    for (std::size_t k = 0; k < features(); ++k) normal[k] += coefficients_.values[i] * vectors_.row(i)[k];
  }
  return normal;
}

void Machines::add_up(const kernels::StridedRows<double>& kernel_values, double* out) const {
  if (count() == 1)
    return kernels::dot_rows(kernel_values, coefficients_.values, vectors_.rows, intercepts_[0], out, 1);
  const auto weigh_class = [&](std::size_t of_class, std::size_t by_row, double bias, double* to,
                               std::size_t stride) {
    const std::size_t first = class_offsets_[of_class];
    kernels::dot_rows({kernel_values.values + first, kernel_values.count, kernel_values.stride},
                      coefficients_.row(by_row) + first, class_offsets_[of_class + 1] - first, bias, to,
                      stride);
  };
  const Scratch<double> rest(kernel_values.count);
  for_each_pair(class_offsets_.size() - 1, [&](std::size_t pair, std::size_t i, std::size_t j) {
    weigh_class(i, j - 1, intercepts_[pair], out + pair, count());
    weigh_class(j, i, 0, rest.data(), 1);
    for (std::size_t row = 0; row < kernel_values.count; ++row) out[row * count() + pair] += rest[row];
  });
}

void Machines::operator()(const RowBlock& block, double* out) const {
  if (is_plane()) {
    const std::vector<double>& normal = normal_.get([this] { return plane_normal(); });
    LinearMap({normal.data(), 1, features()}, LinearMap::WeightOrder::row_per_output, intercepts_.data())
        .apply(block, out);
  } else {
    add_up({kernel_.evaluate(block).data(), block.count, vectors_.rows}, out);
  }
  block.require_finite(out, count());
}

}  // namespace modelkeep
