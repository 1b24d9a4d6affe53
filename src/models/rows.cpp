#include "models/rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

void expect_width(std::size_t found, const Inputs& inputs) {
  if (inputs.width && *inputs.width != found) {
    throw ShapeMismatch(
        expected_found(counted(*inputs.width, "value") + " in each row", std::to_string(found)));
  }
}

Shape matrix_shape(const TensorView& tensor, const Inputs& inputs) {
  if (tensor.rank() == 1 && inputs.width == 1) return {tensor.size(), 1};
  if (tensor.rank() != 1 && tensor.rank() != 2) {
    throw ShapeMismatch(
        expected_found("a matrix with a row for each sample", "shape " + shape_text(tensor.shape())));
  }
  expect_width(tensor.shape().back(), inputs);
  return {tensor.rank() == 1 ? 1 : tensor.shape().front(), tensor.shape().back()};
}

Tensor as_doubles(const TensorView& tensor, Shape shape) {
  if (!is_real(tensor.dtype())) throw InvalidInput(expected_found("rows of numbers", tensor_text(tensor)));
  TensorBuffer<double> numbers(std::move(shape));
  copy_as_doubles(tensor, 0, numbers.values());
  return std::move(numbers).finish();
}

template <class T>
Tensor column_of(const TensorView& matrix, std::size_t column) {
  std::vector<T> cells(matrix.shape()[0]);
  const auto values = matrix.values<T>();
  for (std::size_t row = 0; row < cells.size(); ++row)
    cells[row] = values[(row * matrix.shape()[1]) + column];
  return Tensor(std::move(cells));
}

std::vector<Column> split_columns(const TensorView& tensor, const Inputs& inputs) {
  const Shape shape = matrix_shape(tensor, inputs);
  const bool text = tensor.dtype() == DType::text;
  const Tensor matrix = text ? Tensor(DType::text, shape, tensor.data(), nullptr) : as_doubles(tensor, shape);
  std::vector<Column> columns;
  for (std::size_t column = 0; column < shape[1]; ++column) {
    columns.push_back({std::to_string(column),
                       text ? column_of<std::string>(matrix, column) : column_of<double>(matrix, column)});
  }
  return columns;
}

/// The table's columns in the model's order. One that the model does not use comes back empty.
std::vector<Column> pick_columns(const Table& table, const Inputs& inputs) {
  if (inputs.columns.empty() || inputs.columns.front().name.empty()) {
    expect_width(table.columns().size(), inputs);
    return table.columns();
  }
  std::unordered_map<std::string_view, const Column*> by_name;
  for (const Column& column : table.columns()) {
    if (!by_name.emplace(column.name, &column).second) by_name[column.name] = nullptr;
  }
  std::vector<Column> picked;
  for (const ColumnSpec& spec : inputs.columns) {
    const Column* found = by_name[spec.name];
    if (spec.type == ColumnType::unused) {
      picked.push_back({spec.name, {}});
    } else {
      picked.push_back(found != nullptr ? *found : table.at(spec.name));
    }
  }
  return picked;
}

bool all_missing(const Column& column) {
  if (column.values.dtype() != DType::text) {
    return std::ranges::all_of(column.values.to_doubles(), [](double cell) { return std::isnan(cell); });
  }
  return static_cast<std::size_t>(std::count(column.missing.begin(), column.missing.end(), true)) ==
         column.values.size();
}

/// A column with no value at all has no type of its own, and takes the one that the model wants.
Column with_type(Column column, ColumnType type, std::size_t rows) {
  const bool is_text = column.values.dtype() == DType::text;
  if (type == ColumnType::text && is_text) return column;
  if (type == ColumnType::number && !is_text) {
    if (column.values.dtype() != DType::f64) column.values = as_doubles(column.values, {rows});
    return column;
  }
  if (type != ColumnType::unused && !all_missing(column)) {
    throw InvalidInput(is_text ? expected_found("numbers", "text") : expected_found("text", "numbers"),
                       {.field = "column " + in_quotes(column.name)});
  }
  if (type == ColumnType::text)
    return {column.name, Tensor(std::vector<std::string>(rows)), std::vector<bool>(rows, true)};
  return {column.name, Tensor(std::vector<double>(rows, std::numeric_limits<double>::quiet_NaN()))};
}

template <class T>
void require_finite(std::span<const T> cells, std::size_t width) {
  const auto bad = std::ranges::find_if(cells, [](T cell) { return !std::isfinite(cell); });
  if (bad == cells.end()) return;
  const auto index = static_cast<std::size_t>(bad - cells.begin());
  throw InvalidCell(
      expected_found("a finite number", std::isnan(*bad) ? "a missing value" : fmt::format("{}", *bad)),
      index / width, index % width);
}

}  // namespace

Tensor as_matrix(const Rows& rows, const Inputs& inputs, bool keep_shape) {
  if (rows.table() != nullptr) return as_table(rows, inputs).to_matrix();
  const TensorView& tensor = *rows.tensor();
  Shape shape = keep_shape ? tensor.shape() : matrix_shape(tensor, inputs);
  if (tensor.dtype() != DType::f64 && tensor.dtype() != DType::f32)
    return as_doubles(tensor, std::move(shape));
  return {tensor.dtype(), std::move(shape), tensor.data(), nullptr};
}

Table as_table(const Rows& rows, const Inputs& inputs) {
  const Table* table = rows.table();
  std::vector<Column> columns =
      table != nullptr ? pick_columns(*table, inputs) : split_columns(*rows.tensor(), inputs);
  const std::size_t count = table != nullptr ? table->rows() : matrix_shape(*rows.tensor(), inputs).front();
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i] = with_type(std::move(columns[i]),
                           inputs.columns.empty() ? ColumnType::number : inputs.columns[i].type, count);
  }
  return Table(std::move(columns));
}

void require_finite(const TensorView& matrix) {
  if (matrix.dtype() == DType::f32) return require_finite(matrix.values<float>(), matrix.shape().back());
  require_finite(matrix.values<double>(), matrix.shape().back());
}

}  // namespace modelkeep
