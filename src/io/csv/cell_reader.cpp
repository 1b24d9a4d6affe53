#include "io/csv/cell_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"

namespace modelkeep::csv {
namespace {

/// Whether a Row's cell is short and surely ASCII, as most are. It looks at a fixed number of bytes, some of
/// them past the cell's end, since a loop over cells of differing lengths would mispredict its branch.
bool is_short_ascii(std::string_view cell) {
  if (cell.empty() || cell.size() > cell_slack) return false;
  std::array<std::uint64_t, cell_slack / 8> words{};
  std::memcpy(words.data(), cell.data(), sizeof words);
  std::uint64_t bits = 0;
  for (const std::uint64_t word : words) bits |= word;
  return (bits & 0x8080808080808080U) == 0;
}

}  // namespace

CellReader::CellReader(const TableLayout& layout, const std::vector<Selected>& selected,
                       const CsvOptions& options, std::string name)
    : layout_(&layout),
      name_(std::move(name)),
      missing_(options.missing),
      numbers_(options.decimal_mark, layout.separator, missing_) {
  std::vector<Rule> rules;
  for (const Selected& column : selected) {
    if (column.spec.type == ColumnType::unused) continue;
    Rule& rule = rules.emplace_back(Rule{column.position, &column, time_of(column.spec)});
    if (column.spec.type == ColumnType::text)
      rule.text = std::make_unique<TextColumn>(column.spec.known.get(), missing_);
    if (!rule.text) ++numbers_per_row_;
  }
  rules_ = std::make_shared<const std::vector<Rule>>(std::move(rules));
  find_decimal_mark(selected);
}

void CellReader::find_decimal_mark(const std::vector<Selected>& selected) {
  for (const Row& row : layout_->sample) {
    for (const Selected& column : selected) {
      if (column.spec.type == ColumnType::number) numbers_.observe(row[column.position]);
    }
  }
  for (const Row& row : layout_->sample) {
    for (std::size_t position = 0; position < std::min(row.size(), layout_->columns.size()); ++position) {
      if (layout_->columns[position].texts == 0) numbers_.observe_unread(row[position]);
    }
  }
}

[[gnu::always_inline]] inline void CellReader::read_text(const Row& row, const Rule& rule,
                                                         RowValues& values) {
  const std::string_view cell = row.cell(rule.position);
  const bool is_usual =
      is_short_ascii(cell) && (rule.column->verbatim || (rule.text->takes_as_it_is(cell, missing_) &&
                                                         row.padded(rule.position).size() == cell.size()));
  if (!is_usual) return read_unusual_text(row, rule, values);
  std::memcpy(values.add_text(cell.size(), false), cell.data(), cell_slack);
}

void CellReader::read(const Row& row, RowValues& values) {
  double* number = values.add_numbers(numbers_per_row_);
  for (const Rule& rule : *rules_) {
    try {
      const std::string_view cell = row.cell(rule.position);
      if (rule.text) {
        read_text(row, rule, values);
      } else if (rule.time != nullptr) {
        *number++ = missing_.among_numbers(cell) ? rule.time->of_missing() : rule.time->of_text(cell);
      } else {
        *number++ = numbers_.read(cell);
      }
    } catch (InvalidInput& error) {
      error.relocate(place(row.number(), *rule.column));
      throw;
    }
  }
}

void CellReader::read_unusual_text(const Row& row, const Rule& rule, RowValues& values) {
  const Selected& column = *rule.column;
  const std::string_view cell = row[column.position];
  if (!is_utf8(cell)) throw InvalidInput(in_quotes(cell) + " is not UTF-8; save the table as CSV in UTF-8");
  const std::optional<std::string_view> text =
      column.verbatim ? cell : rule.text->read(row, column.position, missing_);
  const std::string_view characters = text.value_or("");
  std::ranges::copy(characters, values.add_text(characters.size(), !text));
  if (text && cell == "NA" && !column.verbatim && !holds_documents(column.spec))
    warn_if_missing_in_r(row, column);
  if (text && column.spec.known && text->size() < row.padded(column.position).size())
    warn_of_padding(row, column);
}

/// pandas keeps the spaces around a cell, so to the model's source this would have been another category.
/// Spaces are mere layout if the heading has them too.
void CellReader::warn_of_padding(const Row& row, const Selected& column) {
  const auto& header = layout_->header;
  if (!header || header->padded(column.position) != (*header)[column.position] ||
      std::exchange(saw_padding_, true) || is_silent_)
    return;
  warn(fmt::format("{}: {}: dropped the spaces around this and other text; put it in quotes to keep them",
                   name_, place(row.number(), column).field));
}

/// R puts all text in quotes, and writes a missing value as NA without them.
void CellReader::warn_if_missing_in_r(const Row& row, const Selected& column) {
  if (row.is_quoted(column.position) || !layout_->header || !layout_->header->is_quoted(0) ||
      !missing_.in_text("NA") || std::exchange(saw_unquoted_na_, true) || is_silent_)
    return;
  warn(fmt::format(
      R"({}: {}: took NA for the model's category; if R wrote it for a missing value, use write.csv with na="")",
      name_, place(row.number(), column).field));
}

CellReader CellReader::silent_copy() const {
  CellReader copy = *this;
  copy.is_silent_ = true;
  return copy;
}

ErrorPlace CellReader::place(std::size_t row, const Selected& column) const {
  return {.file = name_,
          .field = fmt::format("row {}, column {}", row, column_label(*layout_, column.position))};
}

}  // namespace modelkeep::csv
