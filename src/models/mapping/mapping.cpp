#include "models/mapping/mapping.h"

#include <array>
#include <utility>

#include "models/kinds.h"

namespace modelkeep {
namespace mapping {

std::vector<std::string> Mapping::transformed_names(const std::vector<std::string>& inputs) const {
  if (output_names_.empty() && signature_.column_wise) return inputs;
  return {output_names_.begin(), output_names_.end()};
}

void Mapping::describe(Fields& fields, Signature signature) {
  signature_ = std::move(signature);
  const std::size_t width = signature_.transformed_width.value_or(0);
  if (const Tensor* names = fields.optional_tensor("outputs", DType::text, {width}))
    output_names_ = names->values<std::string>();
}

Signature one_for_each(std::size_t width, bool inverts) {
  Signature signature{
      .methods = {Method::transform}, .input_width = width, .transformed_width = width, .column_wise = true};
  if (inverts) signature.methods.push_back(Method::inverse_transform);
  return signature;
}

BlockPlan column_plan(std::size_t width, std::size_t work, AcceptedValues accepted) {
  return {.work = width * work, .scratch = width, .max_rows = max_column_rows, .accepted = accepted};
}

void for_each_column(const RowBlock& block, ColumnFunction visit) {
  std::array<double, max_column_rows> cells;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t column = 0; column < block.stride; ++column) {
    for (std::size_t row = 0; row < block.count; ++row)
      cells[row] = block.values[(row * block.stride) + column];
    visit(column, std::span(cells).first(block.count));
  }
}

void map_columns(const RowBlock& block, double* out, ColumnFunction change) {
  for_each_column(block, [&](std::size_t column, std::span<double> cells) {
    change(column, cells);
    for (std::size_t row = 0; row < cells.size(); ++row) out[(row * block.stride) + column] = cells[row];
  });
}

}  // namespace mapping

std::vector<Kind> mapping_kinds() {
  return {{"binning", mapping::open_binning},
          {"elementwise", mapping::open_elementwise},
          {"interpolation", mapping::open_interpolation},
          {"neighbor_imputer", mapping::open_neighbor_imputer},
          {"quantile_map", mapping::open_quantile_map},
          {"regression_imputer", mapping::open_regression_imputer},
          {"splines", mapping::open_splines}};
}

}  // namespace modelkeep
