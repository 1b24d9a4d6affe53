#include "io/csv/writer.h"

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/atomic_file.h"
#include "io/csv/cells.h"

namespace modelkeep {
namespace csv {

void append_text(std::string_view text, std::string& out, CsvText form) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool formula = form == CsvText::guarded && first != std::string_view::npos &&
                       std::string_view("=+-@").find(text[first]) != std::string_view::npos &&
                       type_of(text) == CellType::text;
  const bool quoted = text.find_first_of(",;\"\n\t") != std::string_view::npos || text.starts_with(' ') ||
                      text.ends_with(' ') || text.starts_with("# ") || text == "#";
  if (quoted) out += '"';
  if (formula) out += '\'';
  while (!text.empty()) {
    const std::size_t special = std::min(text.find_first_of("\"\n\t"), text.size());
    out += printable(text.substr(0, special));
    if (special == text.size()) break;
    out.append(text[special] == '"' ? 2 : 1, text[special]);
    text.remove_prefix(special + 1);
  }
  if (quoted) out += '"';
}

}  // namespace csv

std::string to_csv(const Table& table, bool with_header, CsvText text) {
  std::string out;
  const auto append_row = [&](const auto& append_cell) {
    const std::size_t start = out.size();
    for (const Column& column : table.columns()) {
      if (&column != table.columns().data()) out += ',';
      append_cell(column);
    }
    // An empty line would be read as no row at all.
    out += out.size() == start ? "\"\"\n" : "\n";
  };
  if (with_header) append_row([&](const Column& column) { csv::append_text(column.name, out, text); });
  for (std::size_t row = 0; row < table.rows(); ++row) {
    append_row([&](const Column& column) {
      if (column.values.dtype() != DType::text) {
        const std::string number = element_text(column.values, row);
        out += number == "-nan" ? "nan" : number;
      } else if (column.missing.empty() || !column.missing[row]) {
        csv::append_text(column.values.values<std::string>()[row], out, text);
      }
    });
  }
  return out;
}

void write_csv(const std::filesystem::path& path, const std::function<Table()>& next, CsvText text,
               const WorkOptions& work) {
  const WorkScope scope(work);
  write_atomically(path, true, [&](ByteSink& sink) {
    bool first = true;
    for (Table block = next(); block.rows() > 0; block = next())
      sink.write_text(to_csv(block, std::exchange(first, false), text));
  });
}

}  // namespace modelkeep
