#include "io/csv/splitter.h"

#include <fmt/format.h>

#include <utility>

#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

constexpr int end_of_input = std::char_traits<char>::eof();

bool ends_row(int character) { return character == '\n' || character == '\r' || character == end_of_input; }

}  // namespace

std::string_view Row::padded(std::size_t column) const {
  if (column >= size() || cells_[column].quoted) return (*this)[column];
  const std::size_t begin = column == 0 ? 0 : cells_[column - 1].padded_end;
  return {text_.data() + begin, cells_[column].padded_end - begin};
}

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

std::string_view escape_advice(const Row& row) {
  if (!row.has_doubtful_escape()) return {};
  return "; if the backslash before a quote is an escape, save the table with doubled quotes instead "
         "(in Spark, escape='\"'; in R, qmethod=\"double\")";
}

bool Splitter::next(Row& row) {
  if (input_->sgetc() == end_of_input) return false;
  const bool hash = input_->sgetc() == '#';
  row.number_ = ++rows_;
  row.doubtful_escape_ = false;
  row.extra_spaces_ = false;
  row.text_.clear();
  row.cells_.clear();
  while (read_cell(row)) {
    if (row.size() == max_columns) fail(row, fmt::format("more than {} columns", max_columns));
  }
  const bool may_be_document = has_documents_ && (row.size() > 1 || separator_ == no_separator);
  row.comment_ = hash && !may_be_document &&
                 (row[0].starts_with("# ") || (row[0] == "#" && (separator_ == ' ' || row.size() == 1)));
  // Leaving such a comment out would also leave out the records that its quote has swallowed.
  if (row.comment_ && row.text_.find_first_of("\r\n") != std::string::npos)
    fail(row, "this comment has a quote that is not closed on its line");
  return true;
}

/// Returns whether another cell follows in the row.
bool Splitter::read_cell(Row& row) {
  while (is_padding(input_->sgetc())) {
    const int padding = input_->sbumpc();
    if (separator_ != ' ') append(row, padding);
  }
  const std::size_t begin = row.text_.size();
  const bool quoted = input_->sgetc() == '"';
  if (quoted) read_quoted(row);
  const std::size_t after_quotes = row.text_.size();
  int character = input_->sbumpc();
  for (; !ends_cell(character); character = input_->sbumpc()) append(row, character);
  std::size_t end = row.text_.size();
  while (end > after_quotes && is_padding(row.text_[end - 1])) --end;
  if (quoted && end > after_quotes) {
    restore_quotes(row, begin, after_quotes);
    end += 2;
  }
  row.cells_.push_back({static_cast<std::uint32_t>(begin), static_cast<std::uint32_t>(end),
                        static_cast<std::uint32_t>(row.text_.size()), quoted});

  if (character == ' ') {
    if (is_padding(input_->sgetc()) || ends_row(input_->sgetc())) row.extra_spaces_ = true;
    while (is_padding(input_->sgetc())) input_->sbumpc();
    if (ends_row(input_->sgetc())) character = input_->sbumpc();
  }
  if (character == '\r' && input_->sgetc() == '\n') input_->sbumpc();
  return !ends_row(character);
}

void Splitter::read_quoted(Row& row) {
  input_->sbumpc();
  bool after_backslash = false;
  for (int character = input_->sbumpc(); character != end_of_input; character = input_->sbumpc()) {
    const bool is_escaped = after_backslash && (character == '"' ? is_escaped_quote(row, input_->sgetc())
                                                                 : character == '\\' && backslash_escapes_);
    after_backslash = !is_escaped && character == '\\';
    if (is_escaped) {
      row.text_.back() = static_cast<char>(character);
      continue;
    }
    if (character == '"') {
      if (input_->sgetc() != '"') return;
      input_->sbumpc();
    }
    append(row, character);
  }
  fail(row, fmt::format("the quote that opens column {} is never closed", row.size() + 1));
}

/// Decides what a quote after a backslash is. Under the RFC it is doubled or ends the cell, as in "C:\dir\".
/// If the character that follows allows neither, it can only be an escape.
bool Splitter::is_escaped_quote(Row& row, int following) {
  if (following != '"' && !ends_cell(following)) backslash_escapes_ = true;
  if (!backslash_escapes_) row.doubtful_escape_ = true;
  return backslash_escapes_;
}

/// Quotes that close before their cell ends, as in `"Big" Al`, are part of its text. If they span lines they
/// are strays, which would make one row out of several, and are refused.
void Splitter::restore_quotes(Row& row, std::size_t begin, std::size_t end) const {
  if (row.text_.find_first_of("\r\n", begin) != std::string::npos)
    fail(row, fmt::format("the quote that opens column {} is not closed where a cell ends", row.size() + 1));
  row.text_.insert(end, 1, '"').insert(begin, 1, '"');
}

bool Splitter::is_padding(int character) const {
  return character == ' ' || (character == '\t' && separator_ != '\t');
}

bool Splitter::ends_cell(int character) const {
  return ends_row(character) || character == std::char_traits<char>::to_int_type(separator_);
}

void Splitter::append(Row& row, int character) const {
  if (row.text_.size() >= max_row_bytes) fail(row, fmt::format("longer than {} MiB", max_row_bytes >> 20U));
  row.text_.push_back(static_cast<char>(character));
}

void Splitter::fail(const Row& row, std::string problem) const {
  throw InvalidInput(std::move(problem.append(escape_advice(row))), {.field = fmt::format("row {}", rows_)});
}

}  // namespace modelkeep::csv
