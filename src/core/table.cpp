#include "modelkeep/table.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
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
  // A band of rows at a time, so that the scattered writes stay in cache.
  constexpr std::size_t band_rows = 64;
  constexpr std::size_t cells_per_task = 64 * 1024;
  parallel_for(rows(), std::max(band_rows, cells_per_task / (width + 1)),
               [&](std::size_t begin, std::size_t end) {
                 std::array<double, band_rows> converted{};
                 for (std::size_t first = begin; first < end; first += band_rows) {
                   const std::size_t count = std::min(band_rows, end - first);
                   for (std::size_t column = 0; column < width; ++column) {
                     const Tensor& values = columns_[column].values;
                     const bool ready = values.dtype() == DType::f64;
                     if (!ready) copy_as_doubles(values, first, std::span(converted).first(count));
                     const double* cells = ready ? values.values<double>().data() + first : converted.data();
                     double* out = matrix.data() + (first * width) + column;
                     for (std::size_t row = 0; row < count; ++row) out[row * width] = cells[row];
                   }
                 }
               });
  return std::move(matrix).finish();
}

}  // namespace modelkeep
