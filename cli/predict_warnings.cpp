#include "predict_warnings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "terminal.h"

namespace modelkeep::cli {
namespace {

constexpr auto unwritten_extensions = std::to_array<std::string_view>(
    {".parquet", ".pq",  ".arrow", ".feather", ".ipc",    ".orc", ".avro", ".xlsx",   ".xls",
     ".ods",     ".npy", ".npz",   ".pkl",     ".pickle", ".h5",  ".db",   ".sqlite", ".xml",
     ".html",    ".tsv", ".zip",   ".gz",      ".bz2",    ".xz",  ".zst"});

/// Whether the headings count up, like x0, x1, x2, which shows that their order is the intended one.
bool are_numbered(const std::vector<std::string>& headings) {
  std::optional<std::size_t> last;
  for (const std::string_view heading : headings) {
    const std::string_view digits = heading.substr(heading.find_last_not_of("0123456789") + 1);
    std::size_t number = 0;
    const bool has_number =
        std::from_chars(digits.data(), digits.data() + digits.size(), number).ec == std::errc();
    if (!has_number || (last && number != *last + 1)) return false;
    last = number;
  }
  return true;
}

}  // namespace

void warn_of_order(const CsvReader& reader, const WorkOptions& work) {
  constexpr std::size_t max_shown = 12;
  std::vector<std::string> headings;
  for (std::size_t column = 0; column < reader.input_columns(); ++column) {
    const auto position = reader.position(column);
    if (position && !reader.headings()[*position].empty()) headings.push_back(reader.headings()[*position]);
  }
  if (headings.size() < 2 || are_numbered(headings)) return;
  if (headings.size() > max_shown) {
    headings.resize(max_shown);
    headings.back() = "...";
  }
  work.on_warning(
      fmt::format("the model has no column names, so it takes {} in this order; --columns sets the order",
                  fmt::join(headings, ", ")));
}

void note_horizon(const Model& model, const WorkOptions& work) {
  const Value* training = model.fields().find("training");
  const Value* horizon = training != nullptr && training->type() == ValueType::record
                             ? training->record().find("horizon")
                             : nullptr;
  if (horizon == nullptr || horizon->type() != ValueType::unsigned_integer) return;
  const std::uint64_t rows = horizon->unsigned_integer();
  if (rows == 0) return;
  work.on_warning(
      fmt::format("each prediction is a forecast for {} after the one that --id names, not for that row",
                  rows == 1 ? "the row" : fmt::format("{} rows", rows)));
}

void warn_of_output_name(const std::string& output, bool as_json_lines, const WorkOptions& work) {
  const std::string extension = extension_of(output);
  // JSON Lines often go by the extension .json.
  if (extension == ".json" ? as_json_lines : std::ranges::count(unwritten_extensions, extension) == 0) return;
  work.on_warning(
      fmt::format("{} is written as {}, despite its extension; predict writes only .csv and .jsonl", output,
                  as_json_lines ? "plain JSON Lines" : "plain CSV with commas"));
}

}  // namespace modelkeep::cli
