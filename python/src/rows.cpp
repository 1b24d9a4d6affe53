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

/// NaN for None and for pandas' NA; nothing if the cell is no number.
std::optional<double> number_in(PyObject* cell) {
  if (cell == nullptr || cell == Py_None || std::string_view(Py_TYPE(cell)->tp_name).ends_with("NAType")) {
    return std::numeric_limits<double>::quiet_NaN();
  }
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

std::variant<Tensor, Table> convert(nb::handle rows) {
  if (is_array(rows)) return to_tensor(rows, Hold::borrow);
  std::vector<Column> columns;
  for (const nb::handle pair : rows) columns.push_back(to_column(from_str(pair[0]), pair[1]));
  return Table(std::move(columns));
}

bool holds(const TensorView& tensor, const void* data) {
  if (tensor.dtype() == DType::text) return false;
  const auto bytes = tensor.bytes();
  return std::less_equal<const void*>()(bytes.data(), data) &&
         std::less<const void*>()(data, bytes.data() + bytes.size());
}

bool holds(const Record& record, const void* data);

bool holds(const Value& value, const void* data) {
  if (value.type() == ValueType::tensor) return holds(static_cast<const TensorView&>(value.tensor()), data);
  if (value.type() == ValueType::record) return holds(value.record(), data);
  return value.type() == ValueType::list &&
         std::ranges::any_of(value.list(), [data](const Value& item) { return holds(item, data); });
}

bool holds(const Record& record, const void* data) {
  return std::ranges::any_of(record, [data](const Field& field) { return holds(field.value, data); });
}

bool holds(const Rows& rows, const void* data) {
  if (rows.tensor() != nullptr) return holds(*rows.tensor(), data);
  return std::ranges::any_of(rows.table()->columns(), [data](const Column& column) {
    return holds(static_cast<const TensorView&>(column.values), data);
  });
}

}  // namespace

GivenRows::GivenRows(nb::handle rows) : rows_(convert(rows)) {}

Rows GivenRows::rows() const {
  return std::visit([](const auto& given) { return Rows(given); }, rows_);
}

nb::object GivenRows::answer(const Tensor& result, const Record& fields) const {
  constexpr std::size_t quicker_to_copy = 1024;
  if (result.size() <= quicker_to_copy || holds(rows(), result.data()) || holds(fields, result.data())) {
    return copy_to_array(result);
  }
  return to_array(result, Access::writable);
}

}  // namespace modelkeep::python
