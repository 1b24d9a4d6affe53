#include "io/csv/text_start.h"

#include <algorithm>
#include <utility>

#include "io/csv/cells.h"
#include "io/foreign_rows.h"
#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

constexpr std::size_t max_sample_rows = 1000;
constexpr std::size_t max_sample_cells = 100'000;
/// Even the widest table is sampled this far, to get past a title and the header.
constexpr std::size_t min_sample_rows = 8;
/// More of the input is read until the sample has this many rows, or has reached one of its limits.
constexpr std::size_t wanted_sample_rows = 32;

bool has_a_number(const Row& row) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (is_number(row[column])) return true;
  }
  return false;
}

}  // namespace

TextStart::TextStart(ByteInput& input, Pace pace) : input_(&input), pace_(pace) {
  append(first_read_bytes);
  refuse_foreign_rows(text_);
  if (contains('\0'))
    throw InvalidInput("this is not UTF-8 text (UTF-16, or binary); save the table as CSV in UTF-8");
  if (constexpr std::string_view mark = "\ufeff"; text_.starts_with(mark)) text_.erase(0, mark.size());
}

std::vector<Row> TextStart::first_rows(char separator, bool has_documents) {
  std::vector<Row> rows;
  while (split_sample(separator, has_documents, rows) && rows.size() < wanted_sample_rows && read_more()) {
  }
  return rows;
}

TextWindow TextStart::take_window() { return {std::move(text_), ended_ ? nullptr : input_, pace_}; }

/// Appends `count` bytes, or fewer if the input ends or pauses first.
void TextStart::append(std::size_t count) {
  std::size_t size = text_.size();
  text_.resize(size + count);
  while (size < text_.size() && !ended_ && !cut_short_) {
    const auto room = std::as_writable_bytes(std::span(text_)).subspan(size);
    if (pace_ == Pace::whole_blocks) {
      size += input_->read_fully(room);
      ended_ = size < text_.size();
    } else if (input_->is_ready({})) {
      const std::size_t added = input_->read_some(room);
      size += added;
      ended_ = added == 0;
    } else {
      cut_short_ = true;
    }
  }
  text_.resize(size);
}

/// Doubles the text, and returns false if there is no more or the text already holds the longest row.
bool TextStart::read_more() {
  if (ended_ || cut_short_ || text_.size() > max_row_bytes) return false;
  append(std::max(text_.size(), first_read_bytes));
  return true;
}

/// Fills `rows`, and returns whether the text ran out before the sample was complete.
bool TextStart::split_sample(char separator, bool has_documents, std::vector<Row>& rows) {
  Splitter splitter(separator, has_documents);
  std::string_view rest = text_;
  rows.clear();
  std::size_t cells = 0;
  try {
    for (Row row; const std::size_t taken = splitter.split(rest, ended_, row);) {
      rest.remove_prefix(taken);
      // Below the first row, one that is empty but has its separators may hold empty documents.
      const bool may_be_data = has_documents && cells > 0 && (row.size() > 1 || separator == no_separator);
      if (row.is_empty() && !may_be_data) continue;
      if (row.is_comment()) {
        if (cells == 0) rows.assign(has_a_number(row) ? 0 : 1, row);
        continue;
      }
      cells += row.size();
      rows.push_back(row);
      if (rows.size() == max_sample_rows || (cells > max_sample_cells && rows.size() >= min_sample_rows)) {
        full_ += separator;
        return false;
      }
    }
  } catch (const InvalidInput&) {
    // Reading the table proper reports it.
    return false;
  }
  return true;
}

}  // namespace modelkeep::csv
