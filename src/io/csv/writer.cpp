#include "io/csv/writer.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/number_text.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/atomic_file.h"
#include "io/csv/cells.h"

namespace modelkeep {
namespace csv {
namespace {

/// Printable ASCII that never calls for quotes.
constexpr auto plain_characters = [] {
  std::array<bool, 256> plain{};
  for (unsigned char letter = ' '; letter <= '~'; ++letter)
    plain[letter] = letter != ',' && letter != ';' && letter != '"';
  return plain;
}();

/// Whether the text is written as it is. It may say no to some that are.
bool is_plain_text(std::string_view text) {
  const auto is_plain = [](char letter) { return plain_characters[static_cast<unsigned char>(letter)]; };
  return text.empty() || (text.front() >= '0' && text.front() != '=' && text.front() != '@' &&
                          text.back() != ' ' && std::ranges::all_of(text, is_plain));
}

/// Prints the rows of a table.
class RowPrinter {
 public:
  RowPrinter(const Table& table, CsvText form) : form_(form) {
    for (const Column& column : table.columns()) {
      const DType dtype = column.values.dtype();
      columns_.emplace_back(&column, dtype == DType::text ? nullptr : element_writer(dtype));
    }
  }

  void append_header(std::string& out) const {
    const std::size_t start = out.size();
    for (const auto& [column, put] : columns_) {
      if (column != columns_.front().first) out += ',';
      append_text(column->name, out, form_);
    }
    out += out.size() == start ? "\"\"\n" : "\n";
  }

  /// Cells are written straight into a string that is kept longer than its `size` of text so far.
  [[nodiscard]] std::string print(std::size_t begin, std::size_t end) const {
    constexpr std::size_t usual_cell_bytes = 20;
    std::string out((end - begin) * columns_.size() * usual_cell_bytes, '\0');
    std::string escaped;
    std::size_t size = 0;
    const auto room = [&](std::size_t bytes) {
      if (size + bytes > out.size()) out.resize(2 * (size + bytes));
      return out.data() + size;
    };
    for (std::size_t row = begin; row < end; ++row) {
      for (const auto& [column, put] : columns_) {
        char* stop = nullptr;
        if (put != nullptr) {
          stop = put(column->values, row, room(max_number_chars + 1));
        } else {
          const std::string_view text = text_cell(*column, row, escaped);
          stop = std::ranges::copy(text, room(text.size() + 1)).out;
        }
        *stop++ = ',';
        size = static_cast<std::size_t>(stop - out.data());
      }
      out[size - 1] = '\n';
    }
    // This is a copy, since all the parts of a table are held until they are joined.
    return out.substr(0, size);
  }

 private:
  std::string_view text_cell(const Column& column, std::size_t row, std::string& escaped) const {
    const bool is_missing = !column.missing.empty() && column.missing[row];
    const std::string_view text = is_missing ? std::string_view() : column.values.values<std::string>()[row];
    // An empty line would be read as no row at all.
    if (text.empty() && columns_.size() == 1) return R"("")";
    if (is_plain_text(text)) return text;
    escaped.clear();
    append_text(text, escaped, form_);
    return escaped;
  }

  CsvText form_;
  /// The function is null for text.
  std::vector<std::pair<const Column*, PutElement>> columns_;
};

}  // namespace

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

std::string to_csv(const Table& table, bool with_header, CsvText text, const WorkOptions& work) {
  constexpr std::size_t cells_per_task = 2048;
  const WorkScope scope(work);
  const csv::RowPrinter printer(table, text);
  const std::size_t rows_per_task =
      ceil_div(cells_per_task, std::max<std::size_t>(table.columns().size(), 1));
  std::vector<std::string> parts(ceil_div(table.rows(), rows_per_task));
  parallel_for(table.rows(), rows_per_task, [&](std::size_t begin, std::size_t end) {
    parts[begin / rows_per_task] = printer.print(begin, end);
  });
  std::string out;
  if (with_header) printer.append_header(out);
  std::size_t size = out.size();
  for (const std::string& part : parts) size += part.size();
  out.reserve(size);
  for (const std::string& part : parts) out += part;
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
