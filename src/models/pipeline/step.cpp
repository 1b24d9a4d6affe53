#include "models/pipeline/step.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "core/buffer.h"
#include "core/text.h"

namespace modelkeep::pipeline {

std::size_t StepShape::widest() const { return std::max({inputs.size(), outputs.size(), widest_inside}); }

void StepShape::include(const StepShape& inner, Nesting own, const Fields& fields, std::string_view name) {
  widest_inside = std::max(widest_inside, inner.widest());
  total_inside += inner.total();
  if (own.width_outside + total_inside > max_total_width) {
    fields.fail(name,
                fmt::format("the widths of all steps add up to more than the limit of {}", max_total_width));
  }
}

Block Step::run_any(Method method, const Block& rows, BlockContext& context) const {
  context.note_dense_row(shape_.widest_inside);
  return run_densified(method, rows, context,
                       [&](const TensorView& dense) { return run(method, dense, context); });
}

void check_width(const Fields& fields, std::string_view name, std::size_t width, std::size_t limit) {
  if (width > limit) fields.fail(name, fmt::format("more columns than the limit of {}", limit));
}

std::vector<std::size_t> read_positions(Fields& fields, std::string_view name, std::size_t width) {
  const auto values = fields.tensor(name, DType::i64, {any_extent}).values<std::int64_t>();
  check_width(fields, name, values.size());
  for (const std::int64_t value : values) {
    if (value < 0 || std::cmp_greater_equal(value, width))
      fields.fail(name,
                  expected_found(fmt::format("columns from 0 to {}", width - 1), std::to_string(value)));
  }
  return {values.begin(), values.end()};
}

ColumnTypes read_types(Fields& fields, std::size_t width) {
  ColumnClaims claims;
  if (fields.has("text_columns")) {
    for (const std::size_t column : read_positions(fields, "text_columns", width))
      claims.add({column, column + 1, ColumnType::text});
  }
  return claims.settle(width, ColumnType::number);
}

std::string_view type_name(ColumnType type) { return type == ColumnType::text ? "text" : "numbers"; }

std::string taken_both_ways(std::size_t column) {
  return fmt::format("column {} is taken both as text and as numbers", column);
}

Tensor as_f64(const TensorView& rows) {
  if (rows.dtype() == DType::f64) return {DType::f64, rows.shape(), rows.data(), nullptr};
  TensorBuffer<double> wide(rows.shape());
  std::ranges::copy(rows.values<float>(), wide.data());
  return std::move(wide).finish();
}

Tensor as_f64(const Block& rows) { return rows.dense() != nullptr ? as_f64(*rows.dense()) : rows.to_dense(); }

}  // namespace modelkeep::pipeline
