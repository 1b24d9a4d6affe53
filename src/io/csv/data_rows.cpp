#include "io/csv/data_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/csv/cells.h"

namespace modelkeep::csv {

using namespace std::string_view_literals;

namespace {

std::string_view first_filled(const Row& row) {
  std::size_t column = 0;
  while (column < row.size() && row[column].empty()) ++column;
  return row[column];
}

}  // namespace

bool DataRows::next(Row& row) {
  if (held_.empty() && !hold_footer(row)) return false;
  if (!held_.empty()) {
    row = std::move(held_.front());
    held_.pop_front();
    if (is_total(row)) {
      totals_are_data_ = true;
      warn(fmt::format("{}: took row {} ({}) and those like it for data, as more data follows", name_,
                       row.number(), in_quotes(first_filled(row))));
    }
  }
  check_width(row);
  // A spreadsheet saves a row of missing values just so.
  if (begun_ && row.empty_cells_above() >= layout_->columns.size() && !std::exchange(saw_empty_row_, true)) {
    warn(fmt::format("{}: skipped row {} and other empty rows; write NA where a value is missing", name_,
                     row.number() - 1));
  }
  begun_ = true;
  return true;
}

/// Reads on to a row that is no footer, and returns whether there is one. It joins any that were held.
bool DataRows::hold_footer(Row& row) {
  constexpr std::size_t longest_footer = 8;
  bool more = next_unheld(row);
  for (; more && held_.size() < longest_footer && (is_note(row) || is_total(row)); more = next_unheld(row))
    held_.push_back(row);
  if (held_.empty()) return more;
  if (more) {
    held_.push_back(row);
  } else {
    warn(fmt::format("{}: took row {} ({}) and what follows for a footer", name_, held_.front().number(),
                     in_quotes(first_filled(held_.front()))));
    held_.clear();
  }
  return more;
}

bool DataRows::next_unheld(Row& row) {
  while (splitter_.next(row)) {
    if (row.number() <= layout_->preamble || repeats_header(row)) continue;
    if (!row.is_comment()) return true;
    if (row.extent() > 1 && row.extent() == layout_->columns.size() &&
        !std::exchange(saw_commented_row_, true)) {
      warn(
          fmt::format("{}: took row {} and others that start with \"# \" for comments", name_, row.number()));
    }
  }
  return false;
}

/// Files joined end to end repeat their header, and their byte order mark. A heading that is a number could
/// be data.
bool DataRows::repeats_header(const Row& row) const {
  if (!layout_->header || row.size() == 1 || row.size() != layout_->header->size()) return false;
  const Row& header = *layout_->header;
  if (row[0] != header[0] && !row[0].starts_with("\ufeff")) return false;
  for (std::size_t column = 1; column < row.size(); ++column) {
    if (row[column] != header[column]) return false;
  }
  return type_of(row[row.size() - 1]) == CellType::text;
}

/// A sentence alone on its row. A row that was cut off, or has nothing but its label, does not read so.
bool DataRows::is_note(const Row& row) const {
  if (layout_->columns.size() == 1 || row.extent() != 1 || type_of(row[0]) != CellType::text) return false;
  const bool sentence =
      row[0].find(' ') != std::string_view::npos && (row[0].front() < '0' || row[0].front() > '9');
  return sentence && (row.size() == 1 || layout_->columns[0].mostly_numbers() ||
                      row[0].find(':') != std::string_view::npos);
}

bool DataRows::is_total(const Row& row) const {
  constexpr std::array words = {"total"sv, "totals"sv, "grand total"sv, "sum"sv};
  std::string_view label = first_filled(row);
  if (totals_are_data_ || row.size() == 1 || label.size() < 3 || label.size() > 12 || label.front() < 'A')
    return false;
  if (label.ends_with(':')) label.remove_suffix(1);
  return std::ranges::count(words, ascii_lower(label)) > 0;
}

void DataRows::check_width(const Row& row) const {
  const std::size_t width = layout_->columns.size();
  if (row.size() >= width && row.extent() <= width) return;
  const bool split_number = row.size() > width && layout_->separator == ',';
  throw InvalidInput(expected_found(counted(width, "cell"), std::to_string(row.size())) +
                         (split_number ? "; a cell with a comma in it needs quotes" : ""),
                     {.field = fmt::format("row {}", row.number())});
}

}  // namespace modelkeep::csv
