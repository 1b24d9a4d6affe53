#include "io/foreign_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

#include "core/trim.h"
#include "io/json_document.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

using namespace std::string_view_literals;

struct RowsStart {
  std::string_view start;
  ForeignRows file;
};

constexpr std::string_view zip_entry_start = "PK\x03\x04";
constexpr ForeignRows arrow_file = {
    "an Arrow or Feather file",
    "use Python, as in model.predict(polars.read_ipc(path)), or save the table as CSV or JSON Lines"};
constexpr ForeignRows workbook = {"a workbook", "save the sheet as CSV in UTF-8"};
constexpr ForeignRows pickled_rows = {
    "a Python pickle", "if you trust it, load it in Python and pass the rows to model.predict there"};
constexpr ForeignRows utf16_rows = {"not UTF-8 text but UTF-16", "save it as UTF-8"};

// A start that a heading could spell, such as PAR1, includes the bytes that always follow it.
constexpr auto table_starts = std::to_array<RowsStart>({
    {"PAR1\x15",
     {"a Parquet file",
      "use Python, as in model.predict(polars.read_parquet(path)), or save the table as CSV or JSON Lines"}},
    {"ARROW1\0\0"sv, arrow_file},
    {"FEA1\0\0\0\0"sv, arrow_file},
    {"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", workbook},
    {"SQLite format 3\0"sv, {"an SQLite database", "export a table, as with sqlite3 -csv -header"}},
});

constexpr auto other_row_starts = std::to_array<RowsStart>({
    {zip_entry_start,
     {"a zip archive", "unpack it, or pipe it in: unzip -p FILE | modelkeep predict MODEL -"}},
    {"PK\x05\x06", {"an empty zip archive", "give a file of CSV or JSON Lines"}},
    {"\x1f\x8b", {"a gzip archive", "unpack it, or pipe it in: zcat FILE | modelkeep predict MODEL -"}},
    {"\x28\xb5\x2f\xfd",
     {"a Zstandard archive", "unpack it, or pipe it in: zstdcat FILE | modelkeep predict MODEL -"}},
    {"\xfd\x37zXZ", {"an xz archive", "unpack it, or pipe it in: xzcat FILE | modelkeep predict MODEL -"}},
    {"BZh91AY&SY", {"a bzip2 archive", "unpack it, or pipe it in: bzcat FILE | modelkeep predict MODEL -"}},
    {"\xff\xff\xff\xff",
     {"an Arrow stream",
      "use Python, as in model.predict(polars.read_ipc_stream(path)), or save the table as CSV or JSON "
      "Lines"}},
    {"\x93NUMPY", {"a NumPy file", "use Python, as in model.predict(numpy.load(path))"}},
    {"\x80\x04\x95", pickled_rows},
    {"\x80\x05\x95", pickled_rows},
    {"\xff\xfe", utf16_rows},
    {"\xfe\xff", utf16_rows},
});

std::optional<ForeignRows> file_starting_as(std::string_view head, std::span<const RowsStart> starts) {
  for (const RowsStart& known : starts) {
    if (head.starts_with(known.start)) return known.file;
  }
  return std::nullopt;
}

/// A workbook is a zip archive, whose first entry has one of a few names.
bool is_zipped_workbook(std::string_view head) {
  constexpr std::size_t name_at = 30;
  if (!head.starts_with(zip_entry_start) || head.size() < name_at) return false;
  return std::ranges::any_of(std::array{"[Content_Types].xml"sv, "xl/"sv, "docProps/"sv, "_rels/"sv,
                                        "mimetypeapplication/vnd.oasis.opendocument.spreadsheet"sv},
                             [&](std::string_view name) { return head.substr(name_at).starts_with(name); });
}

std::string_view json_start_of(std::string_view text) { return trimmed(text, " \t\r\n"); }

bool starts_with_json_key(std::string_view text) {
  const std::string_view key = first_key_of_json(text);
  if (key.empty()) return false;
  const std::string_view rest = text.substr(static_cast<std::size_t>(key.data() - text.data()) + key.size());
  return rest.starts_with('"') && json_start_of(rest.substr(1)).starts_with(':');
}

}  // namespace

std::optional<ForeignRows> table_file_named(std::string_view head) {
  return is_zipped_workbook(head) ? workbook : file_starting_as(head, table_starts);
}

bool starts_as_json(std::string_view head) {
  std::string_view text = json_start_of(without_byte_order_mark(head));
  if (!text.starts_with('[')) return starts_with_json_key(text);
  text = json_start_of(text.substr(1));
  if (text.starts_with('{')) return starts_with_json_key(text);
  // Headings may be in brackets too, as in "[1],[2]" or "[mm],[kg]", but then have no comma between numbers.
  const std::size_t end = text.find_first_not_of("0123456789+-.eE,[ \t\r\n");
  if (end == std::string_view::npos || text[end] != ']') return false;
  if (text.starts_with('[')) return true;
  const std::string_view after = trimmed(text.substr(end + 1), " \t\r");
  return text.find(',') < end && (after.empty() || after.starts_with('\n'));
}

void refuse_foreign_rows(std::string_view head) {
  std::optional<ForeignRows> file = table_file_named(head);
  if (!file) file = file_starting_as(head, other_row_starts);
  if (file) throw InvalidInput(fmt::format("this is {}; {}", file->name, file->advice));
}

void refuse_json_as_csv(std::string_view head) {
  if (!starts_as_json(head)) return;
  const std::string_view text = json_start_of(without_byte_order_mark(head));
  const std::string_view line = json_start_of(text.substr(0, text.find('\n')));
  const bool is_array = line.starts_with('[');
  if (is_array && (line == "[" || line.find_first_of("{[", 1) != std::string_view::npos)) {
    throw InvalidInput(
        "this is a JSON array, not CSV; put each row on a line of its own and give --jsonl, as in: "
        "jq -c '.[]' FILE | modelkeep predict MODEL - --jsonl");
  }
  if (!is_array && text.find('\n') != std::string_view::npos && !line.ends_with('}')) {
    throw InvalidInput(
        "this is a JSON record, not CSV; put it on one line and give --jsonl, as in: "
        "jq -c . FILE | modelkeep predict MODEL - --jsonl");
  }
  throw InvalidInput(
      "this is JSON, not CSV; only predict reads it, a record from each line, with the flag --jsonl");
}

}  // namespace modelkeep
