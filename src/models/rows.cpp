#include "models/rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/buffer.h"
#include "core/column_match.h"
#include "core/dtype.h"
#include "core/table_rows.h"
#include "core/text.h"
#include "kernels/row_math.h"
#include "modelkeep/error.h"
#include "models/block.h"
#include "models/sparse_input.h"

namespace modelkeep {
namespace {

Shape matrix_shape(const TensorView& tensor, const Inputs& inputs) {
  if (tensor.rank() == 1 && inputs.width == 1) return {tensor.size(), 1};
  if (tensor.rank() != 1 && tensor.rank() != 2) {
    throw ShapeMismatch(
        expected_found("a matrix with a row for each sample", "shape " + shape_text(tensor.shape())));
  }
  expect_row_width(tensor.shape().back(), inputs.width);
  return {tensor.rank() == 1 ? 1 : tensor.shape().front(), tensor.shape().back()};
}

Tensor as_doubles(const TensorView& tensor, Shape shape) {
  if (!is_real(tensor.dtype())) throw InvalidInput(expected_found("rows of numbers", tensor_text(tensor)));
  TensorBuffer<double> numbers(std::move(shape));
  copy_as_doubles(tensor, 0, numbers.values());
  return std::move(numbers).finish();
}

/// All of a sparse matrix at once, for the few uses that cannot take it a block at a time.
Tensor spelled_out(const SparseRows& matrix, const Inputs& inputs) {
  const SparseInput checked(matrix);
  expect_row_width(matrix.width, inputs.width);
  return Block(checked.block(0, checked.rows())).to_dense();
}

bool is_whole(DType dtype) { return is_integer(dtype) || dtype == DType::boolean; }

std::vector<Column> split_columns(const TensorView& tensor, const Shape& shape) {
  const Tensor matrix = tensor.dtype() == DType::text || is_whole(tensor.dtype())
                            ? Tensor(tensor.dtype(), shape, tensor.data(), nullptr)
                            : as_doubles(tensor, shape);
  std::vector<Column> columns;
  for (std::size_t column = 0; column < shape[1]; ++column)
    columns.push_back({std::to_string(column), strided_copy(matrix, column, shape[0], shape[1])});
  return columns;
}

/// The table's columns in the model's order. An unused one that the table lacks comes back as a boolean
/// column with no rows, since that dtype has no effect on the dtype of the others.
std::vector<Column> pick_columns(const Table& table, const Inputs& inputs) {
  std::vector<Column> picked;
  picked.reserve(table.columns().size());
  for (const std::optional<std::size_t> position : match_columns(inputs, headings_of(table)))
    picked.push_back(position ? table.columns()[*position] : Column{{}, Tensor(std::vector<bool>())});
  return picked;
}

bool all_missing(const Column& column) {
  if (column.values.dtype() != DType::text) {
    return std::ranges::all_of(column.values.to_doubles(), [](double cell) { return std::isnan(cell); });
  }
  return static_cast<std::size_t>(std::count(column.missing.begin(), column.missing.end(), true)) ==
         column.values.size();
}

template <class Integer>
Tensor decimal_texts(std::span<const Integer> integers) {
  std::vector<std::string> texts;
  texts.reserve(integers.size());
  for (const Integer integer : integers) texts.push_back(std::to_string(integer));
  return Tensor(std::move(texts));
}

/// For a column whose categories the model hashes: an integer becomes its decimal text, and a boolean 1 or 0.
/// Floats are refused, because nothing tells whether 1.0 was "1" or "1.0" in training.
void spell_categories(Column& column) {
  const Tensor& cells = column.values;
  if (cells.dtype() == DType::i64) {
    column.values = decimal_texts(cells.values<std::int64_t>());
  } else if (cells.dtype() == DType::u64) {
    column.values = decimal_texts(cells.values<std::uint64_t>());
  } else if (is_whole(cells.dtype())) {
    const std::vector<double> exact = cells.to_doubles();
    column.values = decimal_texts<std::int64_t>(std::vector<std::int64_t>(exact.begin(), exact.end()));
  } else if (is_real(cells.dtype()) && !all_missing(column)) {
    throw InvalidInput(expected_found("categories as text or integers, with none missing",
                                      fmt::format("{} numbers", dtype_name(cells.dtype()))),
                       {.field = "column " + in_quotes(column.name)});
  }
}

/// For a column of dates or durations that came as text.
void count_times(Column& column, const TimeInput& time, std::size_t position) {
  const std::span texts = column.values.values<std::string>();
  std::vector<double> counts;
  try {
    for (std::size_t row = 0; row < texts.size(); ++row) {
      const bool is_missing = row < column.missing.size() && column.missing[row];
      counts.push_back(is_missing ? time.of_missing() : time.of_text(texts[row]));
    }
  } catch (const InvalidInput& error) {
    throw InvalidCell(error.problem(), counts.size(), position);
  }
  column = {column.name, Tensor(std::move(counts))};
}

/// Whether a column holds the `type` that the model wants. If it does not but all its cells are missing, it
/// has no type of its own and this returns false. Otherwise this throws.
bool has_type(const Column& column, ColumnType type) {
  const DType dtype = column.values.dtype();
  if (type == ColumnType::text ? dtype == DType::text : is_real(dtype)) return true;
  if ((dtype == DType::text || is_real(dtype)) && all_missing(column)) return false;
  throw InvalidInput(type == ColumnType::text ? expected_found("text", "numbers")
                                              : expected_found("numbers", dtype_name(dtype)),
                     {.field = "column " + in_quotes(column.name)});
}

/// Integers stay integers, because a model that hashes its categories takes those and refuses floats.
InputColumns columns_of_sparse(const SparseRows& matrix, const Inputs& inputs) {
  const Tensor cells = spelled_out(matrix, inputs);
  if (!is_whole(matrix.values.dtype())) return input_columns({cells, Container::sparse_matrix}, inputs);
  TensorBuffer<std::int64_t> integers(cells.shape());
  std::ranges::transform(cells.values<double>(), integers.data(),
                         [](double cell) { return std::llrint(cell); });
  return input_columns({std::move(integers).finish(), Container::sparse_matrix}, inputs);
}

template <class T>
void require_finite(std::span<const T> cells, std::size_t width) {
  if (kernels::all_below(cells.data(), cells.size(), std::numeric_limits<double>::infinity())) return;
  const auto bad = std::ranges::find_if(cells, [](T cell) { return !std::isfinite(cell); });
  const auto index = static_cast<std::size_t>(bad - cells.begin());
  throw InvalidCell(
      expected_found("a finite number", std::isnan(*bad) ? "a missing value" : fmt::format("{}", *bad)),
      index / width, index % width);
}

}  // namespace

Tensor as_matrix(const Rows& rows, const Inputs& inputs, bool keep_shape) {
  if (rows.table() != nullptr) return input_columns(rows, inputs).table.to_matrix();
  if (rows.sparse() != nullptr) return spelled_out(*rows.sparse(), inputs);
  const TensorView& tensor = *rows.tensor();
  Shape shape = keep_shape ? tensor.shape() : matrix_shape(tensor, inputs);
  if (tensor.dtype() != DType::f64 && tensor.dtype() != DType::f32)
    return as_doubles(tensor, std::move(shape));
  return {tensor.dtype(), std::move(shape), tensor.data(), nullptr};
}

InputColumns input_columns(const Rows& rows, const Inputs& inputs) {
  if (rows.sparse() != nullptr) return columns_of_sparse(*rows.sparse(), inputs);
  const Table* table = rows.table();
  const Shape shape = table != nullptr ? Shape() : matrix_shape(*rows.tensor(), inputs);
  const std::size_t count = table != nullptr ? table->rows() : shape.front();
  std::vector<Column> columns =
      table != nullptr ? pick_columns(*table, inputs) : split_columns(*rows.tensor(), shape);
  std::vector<ColumnDType> types;
  types.reserve(columns.size());
  std::optional<Tensor> no_numbers;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    Column& column = columns[i];
    const TimeInput* const time = inputs.columns.empty() ? nullptr : time_of(inputs.columns[i]);
    if (time != nullptr && column.values.dtype() == DType::text) count_times(column, *time, i);
    types.push_back({column.values.dtype(), column.storage});
    const ColumnType type = inputs.columns.empty() ? ColumnType::number : inputs.columns[i].type;
    if (type == ColumnType::text && inputs.columns[i].known && inputs.columns[i].known->holds_hash_of)
      spell_categories(column);
    if (type != ColumnType::unused && has_type(column, type)) continue;
    if (!no_numbers) no_numbers.emplace(std::vector(count, std::numeric_limits<double>::quiet_NaN()));
    column = {column.name, *no_numbers};
  }
  return {Table(std::move(columns)), CellTypes(types, rows.container())};
}

void require_finite(const TensorView& matrix) {
  if (matrix.dtype() == DType::f32) return require_finite(matrix.values<float>(), matrix.shape().back());
  require_finite(matrix.values<double>(), matrix.shape().back());
}

}  // namespace modelkeep
