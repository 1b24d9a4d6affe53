#include "io/csv/splitter.h"

#include <fmt/core.h>

#include <cerrno>
#include <istream>
#include <utility>

#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

constexpr int end_of_input = std::char_traits<char>::eof();

bool ends_row(int character) { return character == '\n' || character == '\r' || character == end_of_input; }

}  // namespace

std::size_t Row::extent() const {
  std::size_t count = size();
  while (count > 0 && (*this)[count - 1].empty()) --count;
  return count;
}

std::size_t Row::filled() const {
  std::size_t count = 0;
  for (std::size_t column = 0; column < size(); ++column) count += (*this)[column].empty() ? 0 : 1;
  return count;
}

bool append_from(std::istream& input, std::size_t count, std::string& text) {
  const std::size_t before = text.size();
  text.resize(before + count);
  input.read(text.data() + before, static_cast<std::streamsize>(count));
  if (input.bad()) throw IoError("cannot read", {errno, std::generic_category()}, "");
  text.resize(before + static_cast<std::size_t>(input.gcount()));
  return text.size() > before;
}

Replay::Replay(std::string start, std::istream* rest) : buffer_(std::move(start)), rest_(rest) {
  setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
}

Replay::int_type Replay::underflow() {
  buffer_.clear();
  if (rest_ != nullptr) append_from(*rest_, std::size_t{64} << 10U, buffer_);
  setg(buffer_.data(), buffer_.data(), buffer_.data() + buffer_.size());
  return buffer_.empty() ? end_of_input : traits_type::to_int_type(buffer_.front());
}

bool Splitter::next(Row& row) {
  for (row.empty_cells_above_ = 0; input_->sgetc() != end_of_input; row.empty_cells_above_ = row.size()) {
    const bool hash = input_->sgetc() == '#';
    row.number_ = ++rows_;
    row.text_.clear();
    row.ends_.clear();
    while (read_cell(row)) {
      if (row.size() == max_columns) fail(fmt::format("more than {} columns", max_columns));
    }
    row.comment_ =
        hash && (row[0].starts_with("# ") || (row[0] == "#" && (separator_ == ' ' || row.size() == 1)));
    // A lone "" is how a table of one column spells a missing value.
    if (!row.text_.empty() || (row.size() == 1 && quoted_)) return true;
  }
  return false;
}

/// Returns whether another cell follows in the row.
bool Splitter::read_cell(Row& row) {
  skip_padding();
  const std::size_t begin = row.text_.size();
  quoted_ = input_->sgetc() == '"';
  if (quoted_) read_quoted(row);
  const std::size_t kept = row.text_.size();
  const int separator = std::char_traits<char>::to_int_type(separator_);
  int character = input_->sbumpc();
  for (; !ends_row(character) && character != separator; character = input_->sbumpc()) append(row, character);
  while (row.text_.size() > kept && is_padding(row.text_.back())) row.text_.pop_back();
  if (quoted_ && row.text_.size() > kept) restore_quotes(row, begin, kept);
  row.ends_.push_back(row.text_.size());

  if (character == ' ') {
    skip_padding();
    if (ends_row(input_->sgetc())) character = input_->sbumpc();
  }
  if (character == '\r' && input_->sgetc() == '\n') input_->sbumpc();
  return !ends_row(character);
}

void Splitter::read_quoted(Row& row) {
  input_->sbumpc();
  for (int character = input_->sbumpc(); character != end_of_input; character = input_->sbumpc()) {
    if (character == '"') {
      if (input_->sgetc() != '"') return;
      input_->sbumpc();
    }
    append(row, character);
  }
  fail(fmt::format("the quote that opens column {} is never closed", row.size() + 1));
}

/// Quotes that close before their cell ends are part of its text. Across lines they are strays, which would
/// make one row of several.
void Splitter::restore_quotes(Row& row, std::size_t begin, std::size_t end) const {
  if (row.text_.find_first_of("\r\n", begin) != std::string::npos)
    fail(fmt::format("the quote that opens column {} is not closed where a cell ends", row.size() + 1));
  row.text_.insert(end, 1, '"').insert(begin, 1, '"');
}

void Splitter::skip_padding() {
  while (is_padding(input_->sgetc())) input_->sbumpc();
}

bool Splitter::is_padding(int character) const {
  return character == ' ' || (character == '\t' && separator_ != '\t');
}

void Splitter::append(Row& row, int character) const {
  if (row.text_.size() >= max_row_bytes) fail(fmt::format("longer than {} MiB", max_row_bytes >> 20U));
  row.text_.push_back(static_cast<char>(character));
}

void Splitter::fail(std::string problem) const {
  throw InvalidInput(std::move(problem), {.field = fmt::format("row {}", rows_)});
}

}  // namespace modelkeep::csv
