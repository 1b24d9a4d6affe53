#include "modelkeep/table.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/table_rows.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

[[noreturn]] void refuse(std::string_view column, std::string problem) {
  throw InvalidInput(std::move(problem), {.field = "column " + in_quotes(column)});
}

}  // namespace

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)) {
  for (const Column& column : columns_) {
    if (column.values.shape() != Shape{rows()}) {
      refuse(column.name, expected_found("shape " + shape_text({rows()}), shape_text(column.values.shape())));
    }
    if (!column.missing.empty() &&
        (column.values.dtype() != DType::text || column.missing.size() != rows())) {
      refuse(column.name, "`missing` is for text alone, and takes a flag for each row");
    }
  }
}

std::size_t Table::rows() const noexcept { return columns_.empty() ? 0 : columns_.front().values.size(); }

const Column& Table::at(std::string_view name) const {
  const auto matches = std::ranges::count(columns_, name, &Column::name);
  if (matches == 1) return *std::ranges::find(columns_, name, &Column::name);
  if (matches > 1) refuse(name, fmt::format("{} columns have this name", matches));
  std::vector<std::string> names;
  for (const Column& column : columns_) names.push_back(in_quotes(column.name));
  refuse(name, "not in the table, which has " + (names.empty() ? "no columns" : listing(names, "and")));
}

Tensor Table::to_matrix() const {
  for (const Column& column : columns_) {
    if (!is_real(column.values.dtype()))
      refuse(column.name, expected_found("numbers", dtype_name(column.values.dtype())));
  }
  const std::size_t width = columns_.size();
  TensorBuffer<double> matrix({rows(), width});
  constexpr std::size_t min_rows_per_task = 64;
  constexpr std::size_t cells_per_task = 64 * 1024;
  parallel_for(rows(), std::max(min_rows_per_task, cells_per_task / (width + 1)),
               [&](std::size_t begin, std::size_t end) {
                 std::vector<std::string_view> no_texts;
                 gather_rows(*this, begin, end, matrix.data() + (begin * width), no_texts);
               });
  return std::move(matrix).finish();
}

}  // namespace modelkeep
