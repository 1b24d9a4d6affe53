#include "rows.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "arrays.h"
#include "modelkeep/error.h"
#include "text.h"

namespace modelkeep::python {
namespace {

bool is_text(PyObject* cell) { return cell != nullptr && PyUnicode_Check(cell); }

[[noreturn]] void refuse_cell(const std::string& column, std::size_t row, std::string_view expected,
                              nb::handle cell) {
  throw InvalidInput("expected " + std::string(expected) + ", found " + from_str(nb::type_name(cell.type())),
                     {.field = "row " + std::to_string(row) + ", column \"" + column + "\""});
}

bool is_pandas_na(PyObject* cell) {
  if (PyFloat_Check(cell) || PyLong_Check(cell)) return false;
  const auto name = nb::steal(PyType_GetName(Py_TYPE(cell)));
  if (!name.is_valid()) throw nb::python_error();
  return PyUnicode_CompareWithASCIIString(name.ptr(), "NAType") == 0;
}

/// NaN for None and for pandas' NA; nothing if the cell is no number.
std::optional<double> number_in(PyObject* cell) {
  if (cell == nullptr || cell == Py_None || is_pandas_na(cell))
    return std::numeric_limits<double>::quiet_NaN();
  const double number = PyFloat_AsDouble(cell);
  if (PyErr_Occurred() == nullptr) return number;
  PyErr_Clear();
  return std::nullopt;
}

Column text_column(std::string name, std::span<PyObject* const> cells) {
  std::vector<std::string> texts(cells.size());
  std::vector<bool> missing;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (is_text(cells[row])) {
      texts[row] = from_str(cells[row]);
      continue;
    }
    if (!std::isnan(number_in(cells[row]).value_or(0)))
      refuse_cell(name, row, "text as in other rows", cells[row]);
    missing.resize(cells.size());
    missing[row] = true;
  }
  return {std::move(name), Tensor(std::move(texts)), std::move(missing)};
}

Column number_column(std::string name, std::span<PyObject* const> cells) {
  std::vector<double> numbers(cells.size());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    const std::optional<double> number = number_in(cells[row]);
    if (!number) refuse_cell(name, row, "a number or text", cells[row]);
    numbers[row] = *number;
  }
  return {std::move(name), Tensor(std::move(numbers))};
}

Column to_column(std::string name, nb::handle array) {
  if (!Objects::held_by(array)) return {std::move(name), to_tensor(array, Hold::borrow)};
  const Objects objects(array);
  if (std::ranges::any_of(objects.cells(), is_text)) return text_column(std::move(name), objects.cells());
  return number_column(std::move(name), objects.cells());
}

/// `storage` names that of each column, or is empty if all are plain.
Table to_table(nb::handle pairs, nb::handle storage) {
  std::vector<Column> columns;
  for (const nb::handle pair : pairs) columns.push_back(to_column(from_str(pair[0]), pair[1]));
  for (std::size_t i = 0; i < nb::len(storage); ++i) {
    const std::string name = from_str(nb::object(storage[i]));
    columns.at(i).storage = name == "nullable"      ? ColumnStorage::nullable
                            : name == "categorical" ? ColumnStorage::categorical
                                                    : ColumnStorage::plain;
  }
  return Table(std::move(columns));
}

Container container_named(std::string_view name) {
  if (name == "data_frame") return Container::data_frame;
  if (name == "sparse_matrix") return Container::sparse_matrix;
  return name == "arrow" ? Container::arrow : Container::plain;
}

}  // namespace

GivenRows::GivenRows(nb::handle rows) {
  if (is_array(rows)) {
    rows_ = to_tensor(rows, Hold::borrow);
    return;
  }
  if (const nb::object values = rows.attr("values"); is_array(values)) {
    rows_ = to_tensor(values, Hold::borrow);
  } else if (nb::isinstance<nb::tuple>(values)) {
    for (const char* part : {"starts", "columns", "values"})
      sparse_parts_.push_back(to_tensor(nb::object(values.attr(part)), Hold::borrow));
    rows_ = SparseRows{nb::cast<std::size_t>(values.attr("width")), sparse_parts_[0], sparse_parts_[1],
                       sparse_parts_[2]};
  } else {
    rows_ = to_table(values, nb::object(rows.attr("storage")));
  }
  container_ = container_named(from_str(nb::object(rows.attr("container"))));
}

Rows GivenRows::rows() const {
  if (const Tensor* tensor = std::get_if<Tensor>(&rows_)) return {*tensor, container_};
  if (const Table* table = std::get_if<Table>(&rows_)) return {*table, container_};
  return std::get<SparseRows>(rows_);
}

nb::object GivenRows::answer(const Tensor& result) {
  constexpr std::size_t quicker_to_copy = 1024;
  if (result.size() <= quicker_to_copy || !result.is_sole_owner()) return copy_to_array(result);
  return to_array(result, Access::writable);
}

ArrowArrayStream* stream_in(nb::handle capsule) {
  void* stream = PyCapsule_GetPointer(capsule.ptr(), "arrow_array_stream");
  if (stream == nullptr) throw nb::python_error();
  return static_cast<ArrowArrayStream*>(stream);
}

nb::list to_pairs(const std::vector<ColumnSpec>& columns) {
  nb::list pairs;
  for (const ColumnSpec& column : columns) {
    const char* type = column.type == ColumnType::number ? "number"
                       : column.type == ColumnType::text ? "text"
                                                         : "unused";
    pairs.append(nb::make_tuple(to_str(column.name), type));
  }
  return pairs;
}

}  // namespace modelkeep::python
