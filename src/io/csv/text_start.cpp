#include "io/csv/text_start.h"

#include <algorithm>
#include <utility>

#include "io/csv/cells.h"
#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

constexpr std::size_t first_read_bytes = std::size_t{256} << 10U;
constexpr std::size_t max_sample_rows = 1000;
constexpr std::size_t max_sample_cells = 100'000;
/// Even the widest table is sampled this far, to get past a title and the header.
constexpr std::size_t min_sample_rows = 8;
/// More of the input is read until the sample has this many rows, or has reached one of its limits.
constexpr std::size_t wanted_sample_rows = 32;

/// Appends `count` bytes, or as many as are left, in which case it also sets `input` to null.
void append_from(ReadBytes& input, std::size_t count, std::string& text) {
  std::size_t size = text.size();
  text.resize(size + count);
  while (input && size < text.size()) {
    const std::size_t added = input(std::as_writable_bytes(std::span(text)).subspan(size));
    if (added == 0) input = nullptr;
    size += added;
  }
  text.resize(size);
}

bool has_a_number(const Row& row) {
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (is_number(row[column])) return true;
  }
  return false;
}

/// Fills `rows`, and returns whether the text ran out before the sample was complete. Unless the text is the
/// `whole` input, its last row may be cut off and is left out.
bool split_sample(const std::string& text, bool whole, char separator, bool has_documents,
                  std::vector<Row>& rows) {
  Replay replay(text, nullptr);
  Splitter splitter(replay, separator, has_documents);
  rows.clear();
  std::size_t cells = 0;
  try {
    for (Row row; splitter.next(row) && (whole || replay.in_avail() > 0);) {
      // Below the first row, one that is empty but has its separators may hold empty documents.
      const bool may_be_data = has_documents && cells > 0 && (row.size() > 1 || separator == no_separator);
      if (row.is_empty() && !may_be_data) continue;
      if (row.is_comment()) {
        if (cells == 0) rows.assign(has_a_number(row) ? 0 : 1, row);
        continue;
      }
      cells += row.size();
      rows.push_back(row);
      if (rows.size() == max_sample_rows || (cells > max_sample_cells && rows.size() >= min_sample_rows))
        return false;
    }
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): reading the table proper reports it
  }
  return replay.in_avail() <= 0;
}

}  // namespace

Replay::Replay(std::string start, ReadBytes rest) : buffer_(std::move(start)), rest_(std::move(rest)) {
  setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
}

Replay::int_type Replay::underflow() {
  buffer_.clear();
  if (rest_) append_from(rest_, std::size_t{64} << 10U, buffer_);
  setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
  return buffer_.empty() ? traits_type::eof() : traits_type::to_int_type(buffer_.front());
}

TextStart::TextStart(ReadBytes input) : input_(std::move(input)) {
  append_from(input_, first_read_bytes, text_);
  if (text_.starts_with("PK\x03\x04"))
    throw InvalidInput("this is a workbook or a zip archive; save the table as CSV");
  if (contains('\0'))
    throw InvalidInput("this is not UTF-8 text (UTF-16, or binary); save the table as CSV in UTF-8");
  if (constexpr std::string_view mark = "\ufeff"; text_.starts_with(mark)) text_.erase(0, mark.size());
}

std::vector<Row> TextStart::first_rows(char separator, bool has_documents) {
  std::vector<Row> rows;
  while (split_sample(text_, !input_, separator, has_documents, rows) && rows.size() < wanted_sample_rows &&
         read_more()) {
  }
  return rows;
}

/// Doubles the text, and returns false if the input has ended or the text already holds the longest row.
bool TextStart::read_more() {
  if (!input_ || text_.size() > max_row_bytes) return false;
  append_from(input_, std::max(text_.size(), first_read_bytes), text_);
  return true;
}

std::unique_ptr<Replay> TextStart::replay() && {
  return std::make_unique<Replay>(std::move(text_), std::move(input_));
}

}  // namespace modelkeep::csv
