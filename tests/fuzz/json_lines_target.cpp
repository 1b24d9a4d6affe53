#include "fuzz/json_lines_target.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <sstream>
#include <string>
#include <vector>

#include "core/column_match.h"
#include "core/text.h"
#include "fuzz/exercise.h"
#include "modelkeep/json_lines.h"

namespace modelkeep::fuzz {
namespace {

/// Each of these takes a line such as {"a": 1.5, "b": "x", "id": 7} or {"a": 1, "b": 2}.
const JsonLinesOptions& json_lines_options(std::size_t choice) {
  static const auto hashed =
      std::make_shared<KnownText>(KnownText{.holds_hash_of = [](std::string_view) { return true; }});
  static const auto dated =
      std::make_shared<KnownText>(KnownText{.time = TimeInput{.unit = {false, 1000}, .missing = 0}});
  static const std::array options = {
      JsonLinesOptions{.inputs = {.columns = {{"a"}, {"b", ColumnType::text}, {"c", ColumnType::unused}}},
                       .verbatim = {"id"},
                       .verbatim_as_json = true},
      JsonLinesOptions{
          .inputs = {.columns = {{"a", ColumnType::number, dated}, {"b", ColumnType::text, hashed}}}},
      JsonLinesOptions{.inputs = {.width = 1}, .verbatim = {"b"}, .read_from = {"a"}},
      JsonLinesOptions{},
  };
  return options.at(choice % options.size());
}

bool has_same_cells(const Column& left, const Column& right) {
  if (left.values.dtype() == DType::text) return left.values == right.values && left.missing == right.missing;
  return std::ranges::equal(
      left.values.values<double>(), right.values.values<double>(),
      [](double one, double other) { return one == other || (std::isnan(one) && std::isnan(other)); });
}

void write_and_read_back(const Table& rows, std::size_t json_columns) {
  // The copied column moves to the front, where a Scorer puts it.
  std::vector<Column> columns = rows.columns();
  std::ranges::rotate(columns, columns.end() - static_cast<std::ptrdiff_t>(json_columns));
  JsonLinesOptions options;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    columns[i].name = std::to_string(i);
    const ColumnType type = columns[i].values.dtype() == DType::text ? ColumnType::text : ColumnType::number;
    if (i >= json_columns) options.inputs.columns.push_back({columns[i].name, type});
  }
  const std::string written = to_json_lines(Table(columns), json_columns);
  require(static_cast<std::size_t>(std::ranges::count(written, '\n')) == rows.rows(), "a row is one line");
  std::istringstream stream(written);
  JsonLinesReader reader(stream, "written", options);
  Table again;
  require(attempt([&] { again = reader.next(); }), "written lines are JSON");
  // The reader gives a long text in several blocks.
  if (again.rows() < rows.rows()) {
    require(attempt([&] { return reader.next(); }), "later written lines are JSON");
    return;
  }
  for (std::size_t i = json_columns; i < columns.size(); ++i)
    require(has_same_cells(columns[i], again.columns()[i - json_columns]), "written cells read back exactly");
}

}  // namespace

bool read_json_lines(std::span<const std::byte> input) {
  const JsonLinesOptions& options = json_lines_options(input.size());
  std::istringstream stream{std::string(text_of(input))};
  JsonLinesReader reader(stream, "lines", options);
  bool has_rows = false;
  for (Table rows; attempt([&] { rows = reader.next(); }) && rows.rows() > 0; has_rows = true)
    write_and_read_back(rows, options.verbatim_as_json ? options.verbatim.size() : 0);
  return has_rows;
}

}  // namespace modelkeep::fuzz
