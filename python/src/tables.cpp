// Gives python/modelkeep/_rows.py the library's matching of columns, and its reader of Arrow streams.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "bindings.h"
#include "rows.h"
#include "text.h"
#include "work.h"

namespace modelkeep::python {
namespace {

/// `given` is Python's Inputs.
Inputs to_inputs(nb::handle given) {
  Inputs inputs{.width = nb::cast<std::optional<std::size_t>>(given.attr("width"))};
  for (const nb::handle column : given.attr("columns")) {
    const std::string type = from_str(column[1]);
    inputs.columns.push_back({from_str(column[0]), type == "number" ? ColumnType::number
                                                   : type == "text" ? ColumnType::text
                                                                    : ColumnType::unused});
  }
  return inputs;
}

std::vector<std::optional<std::size_t>> match(nb::handle inputs, const nb::list& labels) {
  std::vector<std::string> headings;
  for (const nb::handle label : labels) headings.push_back(from_str(label));
  return match_columns(to_inputs(inputs), headings);
}

/// Missing text becomes None.
nb::object column_array(const Column& column) {
  nb::object array = copy_to_array(column.values);
  for (std::size_t row = 0; row < column.missing.size(); ++row) {
    if (column.missing[row]) array[nb::int_(row)] = nb::none();
  }
  return array;
}

/// A list with an entry for each chunk of the stream, or one with no rows if it has none. Each entry is a
/// list with an array for each input.
nb::list read_arrow(nb::handle capsule, nb::handle inputs) {
  ArrowArrayStream* const stream = stream_in(capsule);
  const Inputs wanted = to_inputs(inputs);
  const std::vector<Table> blocks = without_gil([&] {
    ArrowReader reader(stream, wanted);
    std::vector<Table> read;
    for (Table block = reader.next(); block.rows() > 0 || read.empty(); block = reader.next())
      read.push_back(block);
    return read;
  });
  nb::list chunks;
  for (const Table& block : blocks) {
    nb::list arrays;
    for (const Column& column : block.columns()) arrays.append(column_array(column));
    chunks.append(arrays);
  }
  return chunks;
}

}  // namespace

void bind_tables(nb::module_& module) {
  module.def("match_columns", match);
  module.def("arrow_columns",
             [](nb::handle capsule) { return to_pairs(ArrowReader::columns_of(stream_in(capsule))); });
  module.def("read_arrow", read_arrow);
}

}  // namespace modelkeep::python
