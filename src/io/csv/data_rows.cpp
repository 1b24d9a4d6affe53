#include "io/csv/data_rows.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/csv/cells.h"

namespace modelkeep::csv {

using namespace std::string_view_literals;

namespace {

std::size_t first_filled_column(const Row& row) {
  std::size_t column = 0;
  while (column < row.size() && row[column].empty()) ++column;
  return column;
}

std::string_view first_filled(const Row& row) { return row[first_filled_column(row)]; }

}  // namespace

Found DataRows::next(Row& row, bool may_wait) {
  if (held_.empty()) {
    if (const Found found = look_past_footer(row, may_wait); found != Found::row) return found;
  }
  if (!held_.empty()) {
    row = std::move(held_.front());
    held_.pop_front();
    if (is_total(row) && !starts_with_document(row)) {
      totals_are_data_ = true;
      warn(fmt::format("{}: took row {} ({}) and those like it for data, as more data follows", name_,
                       row.number(), in_quotes(first_filled(row))));
    }
  }
  check_width(row);
  return Found::row;
}

[[gnu::flatten]] bool DataRows::is_ordinary(const Row& row) const {
  return has_right_width(row) && !row.is_empty() && !row.is_comment() && !repeats_header(row) &&
         !looks_like_footer(row);
}

/// Reads on to a row that looks like data. Rows before it that looked like a footer were not one, so they go
/// to `held_`, followed by this row.
Found DataRows::look_past_footer(Row& row, bool may_wait) {
  constexpr std::size_t longest_footer = 8;
  Found found = next_with_content(row, may_wait);
  for (; found == Found::row && footer_.size() < longest_footer && looks_like_footer(row);
       found = next_with_content(row, may_wait))
    footer_.push_back(row);
  if (footer_.empty() || found == Found::pause) return found;
  if (found == Found::row) {
    held_.swap(footer_);
    held_.push_back(row);
  } else {
    warn(fmt::format("{}: took row {} ({}) and what follows for a footer", name_, footer_.front().number(),
                     in_quotes(first_filled(footer_.front()))));
    footer_.clear();
  }
  return found;
}

Found DataRows::next_of_any_sort(Row& row, bool may_wait) {
  while (true) {
    if (const std::size_t taken = splitter_.split(window_->text(), window_->has_ended(), row)) {
      window_->consume(taken);
      return Found::row;
    }
    if (window_->has_ended()) return Found::end;
    if (!window_->extend(may_wait)) return Found::pause;
  }
}

Found DataRows::next_with_content(Row& row, bool may_wait) {
  while (true) {
    if (const Found found = next_of_any_sort(row, may_wait); found != Found::row) return found;
    if (row.number() <= layout_->preamble) continue;
    const bool like_header = repeats_header(row);
    // A header that ends in a number could also be a record, so such a row is kept.
    const bool is_doubtful = like_header && type_of(row[row.size() - 1]) != CellType::text;
    if (is_doubtful && !std::exchange(saw_repeated_header_, true)) {
      warn(fmt::format(
          "{}: took row {} and others that equal the header for data; delete them if they are not", name_,
          row.number()));
    }
    const bool is_blank = row.is_empty() && !(only_documents_ && row.size() >= layout_->columns.size());
    // Spreadsheets leave such rows below a table.
    if (!is_blank && row.is_empty() && row.size() > 1 && !std::exchange(saw_empty_row_, true)) {
      warn(
          fmt::format("{}: took row {} and other empty rows for empty documents; delete them if they are not",
                      name_, row.number()));
    }
    if (!is_blank && !row.is_comment() && (!like_header || is_doubtful)) return Found::row;
    warn_of_skipping(row);
  }
}

/// Warns of an empty row, a comment or a repeated header if it would also fit the table as a record.
void DataRows::warn_of_skipping(const Row& row) {
  const std::vector<Tally>& columns = layout_->columns;
  // A comment with a number in a later cell could be a record that has a cell too many or too few.
  bool could_be_record = row.size() >= columns.size() && row.extent() <= columns.size();
  for (std::size_t column = 1; column < row.size() && layout_->separator != ' '; ++column)
    could_be_record = could_be_record || is_number(row[column]);
  if (columns.empty() || !could_be_record) return;
  const auto has_numbers = [&] { return std::ranges::any_of(columns, &Tally::mostly_numbers); };
  if (row.is_empty()) {
    if (std::exchange(saw_empty_row_, true)) return;
    warn(fmt::format("{}: skipped row {} and other empty rows; write NA where a value is missing", name_,
                     row.number()));
  } else if (row.is_comment()) {
    if (saw_commented_row_ || (columns.size() == 1 && has_numbers())) return;
    saw_commented_row_ = true;
    warn(fmt::format("{}: took row {} and others that start with \"# \" for comments", name_, row.number()));
  } else if (!std::exchange(saw_repeated_header_, true) && !has_numbers()) {
    warn(fmt::format("{}: skipped row {} and others that repeat the header", name_, row.number()));
  }
}

/// Files that were joined end to end repeat their header, and perhaps their byte order mark.
bool DataRows::repeats_header(const Row& row) const {
  if (!layout_->header || row.size() == 1 || row.size() != layout_->header->size()) return false;
  const Row& header = *layout_->header;
  if (row[0] != header[0] && !row[0].starts_with("\ufeff")) return false;
  for (std::size_t column = 1; column < row.size(); ++column) {
    if (row[column] != header[column]) return false;
  }
  return true;
}

/// Whether the row has all its cells, and the first that is not empty is a document.
bool DataRows::starts_with_document(const Row& row) const {
  return row.size() >= layout_->columns.size() &&
         std::ranges::count(documents_, first_filled_column(row)) > 0;
}

bool DataRows::looks_like_footer(const Row& row) const {
  return (is_note(row) || is_total(row)) && !starts_with_document(row);
}

/// A note is a sentence alone on its row, such as "Source: the harbour". A record that was cut off, or that
/// has nothing but its label, is not one.
bool DataRows::is_note(const Row& row) const {
  if (layout_->columns.size() == 1 || !row[1].empty() || row.extent() != 1 ||
      type_of(row[0]) != CellType::text)
    return false;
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
  const auto same_letter = [](char given, char lower) {
    return given == lower || (lower != ' ' && given == lower - 'a' + 'A');
  };
  return std::ranges::any_of(
      words, [&](std::string_view word) { return std::ranges::equal(label, word, same_letter); });
}

bool DataRows::has_right_width(const Row& row) const {
  const std::size_t width = layout_->columns.size();
  return row.size() == width || (row.size() > width && row.extent() <= width);
}

void DataRows::check_width(const Row& row) const {
  if (has_right_width(row)) return;
  const std::size_t width = layout_->columns.size();
  std::string advice(escape_advice(row));
  if (advice.empty() && row.size() > width && layout_->separator == ',')
    advice = "; a cell with a comma in it needs quotes";
  throw InvalidInput(expected_found(counted(width, "cell"), std::to_string(row.size())) + advice,
                     {.field = fmt::format("row {}", row.number())});
}

}  // namespace modelkeep::csv
