#include "io/csv/data_rows.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/csv/cells.h"

namespace modelkeep::csv {

using namespace std::string_view_literals;

bool DataRows::next(Row& row) {
  constexpr std::size_t longest_footer = 8;
  if (held_.empty()) {
    bool more = next_unheld(row);
    for (; more && held_.size() < longest_footer && (is_note(row) || is_total(row)); more = next_unheld(row))
      held_.push_back(row);
    if (!more) {
      if (!held_.empty())
        warn(fmt::format("took row {} ({}) and what follows for a footer", held_.front().number(),
                         in_quotes(held_.front()[0])));
      held_.clear();
      return false;
    }
    if (!held_.empty()) held_.push_back(row);
  }
  if (!held_.empty()) {
    row = std::move(held_.front());
    held_.pop_front();
  }
  check_width(row);
  return true;
}

bool DataRows::next_unheld(Row& row) {
  while (splitter_.next(row)) {
    if (row.number() <= layout_->preamble) continue;
    if (row[0].starts_with("# ") && row.size() == 1) continue;
    // Files joined end to end repeat their header. A heading that is a number could be data.
    if (layout_->header && row.same_cells(*layout_->header) &&
        type_of(row[row.size() - 1]) == CellType::text && row.size() > 1)
      continue;
    return true;
  }
  return false;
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
  std::string_view label = row[0];
  if (row.size() == 1 || label.size() < 3 || label.size() > 12 || label.front() < 'A') return false;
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
