#include "io/csv/splitter.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/csv/cell_ends.h"
#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

constexpr int end_of_input = std::char_traits<char>::eof();

bool ends_line(int character) { return character == '\n' || character == '\r'; }
bool ends_row(int character) { return ends_line(character) || character == end_of_input; }

/// The next quote after the one at `opening`, or npos if there is none or a backslash comes first.
[[gnu::noinline]] std::size_t closing_quote(std::string_view text, std::size_t opening) {
  const std::size_t closing = text.find('"', opening + 1);
  return text.substr(0, closing).find('\\', opening) == std::string_view::npos ? closing
                                                                               : std::string_view::npos;
}

}  // namespace

Row::Row(const Row& other)
    : number_(other.number_),
      bytes_(other.bytes_),
      comment_(other.comment_),
      doubtful_escape_(other.doubtful_escape_),
      extra_spaces_(other.extra_spaces_),
      text_(other.text_, 0, other.cells_.empty() ? 0 : other.cells_.back().padded_end + cell_slack),
      cells_(other.cells_) {}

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

// A text may have only CRs or only LFs, so a search for either alone could run to its end for every row.
std::size_t line_end(std::string_view text) {
  for (std::size_t start = 0, step = 512; start < text.size(); start += step, step *= 2) {
    const std::string_view part = text.substr(start, step);
    const std::size_t feed = part.find('\n');
    const std::size_t end = std::min(feed, part.substr(0, feed).find('\r'));
    if (end != std::string_view::npos) return start + end;
  }
  return text.size();
}

std::size_t Splitter::split(std::string_view text, bool is_last, Row& row) {
  if (text.empty()) return 0;
  row.doubtful_escape_ = false;
  row.extra_spaces_ = false;
  // A shorter line than this cannot pass the limits on columns and bytes.
  const std::size_t end = split_simple_line(text.substr(0, max_columns), row);
  const bool is_simple = end != std::string_view::npos;
  const std::size_t taken = is_simple ? past_line_end(text, end) : split_any_row(text, is_last, row);
  if (taken == 0) return 0;
  const bool may_be_document = has_documents_ && (row.size() > 1 || separator_ == no_separator);
  row.comment_ = text.front() == '#' && !may_be_document &&
                 (row[0].starts_with("# ") || (row[0] == "#" && (separator_ == ' ' || row.size() == 1)));
  // Leaving such a comment out would also leave out the records that its quote has swallowed.
  if (row.comment_ && !is_simple && line_end(row.text_) < row.text_.size())
    fail(row, "this comment has a quote that is not closed on its line");
  row.number_ = ++rows_;
  return taken;
}

/// The quick way, for a line whose cells can be used where they lie: any quotes enclose a whole cell, and
/// hold no quote, backslash or line end. Returns the position of the line's end, or npos for any other line.
std::size_t Splitter::split_simple_line(std::string_view text, Row& row) const {
  constexpr std::size_t declined = std::string_view::npos;
  if (separator_ == ' ' || separator_ == '"' || separator_ == '\r') return declined;
  row.cells_.clear();
  CellEnds ends(text, separator_, row.text_, cell_slack);
  std::size_t quotes = 0;
  // Padding and quotes come before # in ASCII, and most cells have none at either end.
  const auto is_bare = [text](std::size_t at) { return static_cast<unsigned char>(text[at]) >= '#'; };
  for (std::size_t start = 0, stop = ends.next(); stop != declined; start = stop + 1, stop = ends.next()) {
    Row::Cell& cell = row.cells_.emplace_back(start, stop);
    if (start < stop && !(is_bare(start) && is_bare(stop - 1))) [[unlikely]] {
      if (text[start] == '"') {
        const std::size_t closing = closing_quote(text, start);
        if (closing == declined) return declined;
        while (stop < closing && !ends_line(text[stop])) stop = ends.next();
        if (stop != closing + 1) return declined;
        cell = Row::Cell(start + 1, closing);
        cell.quoted = true;
        quotes += 2;
      } else if (!trim_unquoted(text, cell)) {
        return declined;
      }
    }
    if (!ends_line(text[stop])) continue;
    row.bytes_ = stop + 1 - row.size() - quotes;
    return stop;
  }
  return declined;
}

/// Moves a cell's bounds inside its padding, and returns false if a quote then starts it.
[[gnu::noinline]] bool Splitter::trim_unquoted(std::string_view line, Row::Cell& cell) const {
  while (cell.begin < cell.end && is_padding(line[cell.begin])) ++cell.begin;
  while (cell.begin < cell.end && is_padding(line[cell.end - 1])) --cell.end;
  return cell.begin == cell.end || line[cell.begin] != '"';
}

std::size_t Splitter::split_any_row(std::string_view text, bool is_last, Row& row) {
  const bool escaped_before = backslash_escapes_;
  rest_ = text;
  is_last_ = is_last;
  ran_out_ = false;
  row.text_.clear();
  row.cells_.clear();
  while (read_cell(row)) {
    if (row.size() == max_columns) fail(row, fmt::format("more than {} columns", max_columns));
  }
  row.bytes_ = row.text_.size();
  row.text_.append(cell_slack, '\0');
  if (!ran_out_ || is_last) return text.size() - rest_.size();
  // Spaces between cells are not kept in the row, but the caller has to keep them until it is whole.
  if (text.size() > 3 * max_row_bytes) expect_room(row, text.size());
  backslash_escapes_ = escaped_before;
  return 0;
}

int Splitter::peek() {
  if (!rest_.empty()) return std::char_traits<char>::to_int_type(rest_.front());
  ran_out_ = true;
  return end_of_input;
}

int Splitter::take() {
  const int character = peek();
  if (character != end_of_input) rest_.remove_prefix(1);
  return character;
}

/// Takes the characters before the first that `stops`.
template <class Stop>
void Splitter::append_until(Row& row, Stop stops) {
  const auto count = static_cast<std::size_t>(std::ranges::find_if(rest_, stops) - rest_.begin());
  expect_room(row, count);
  row.text_.append(rest_.data(), count);
  rest_.remove_prefix(count);
}

/// Returns whether another cell follows in the row.
bool Splitter::read_cell(Row& row) {
  const std::size_t padded_begin = row.text_.size();
  while (is_padding(peek())) {
    const int padding = take();
    if (separator_ != ' ') append(row, padding);
  }
  const std::size_t begin = row.text_.size();
  const bool quoted = peek() == '"';
  if (quoted) read_quoted(row);
  const std::size_t after_quotes = row.text_.size();
  append_until(row, [this](char next) { return next == separator_ || next == '\n' || next == '\r'; });
  int character = take();
  std::size_t end = row.text_.size();
  while (end > after_quotes && is_padding(row.text_[end - 1])) --end;
  if (quoted && end > after_quotes) {
    restore_quotes(row, begin, after_quotes);
    end += 2;
  }
  Row::Cell& cell = row.cells_.emplace_back(padded_begin, row.text_.size());
  cell.begin = static_cast<std::uint32_t>(begin);
  cell.end = static_cast<std::uint32_t>(end);
  cell.quoted = quoted;

  if (character == ' ') {
    if (is_padding(peek()) || ends_row(peek())) row.extra_spaces_ = true;
    while (is_padding(peek())) take();
    if (ends_row(peek())) character = take();
  }
  if (character == '\r' && rest_.starts_with('\n')) take();
  return !ends_row(character);
}

void Splitter::read_quoted(Row& row) {
  take();
  bool after_backslash = false;
  for (int character = take(); character != end_of_input; character = take()) {
    const bool is_escaped = after_backslash && (character == '"' ? is_escaped_quote(row, peek())
                                                                 : character == '\\' && backslash_escapes_);
    after_backslash = !is_escaped && character == '\\';
    if (is_escaped) {
      row.text_.back() = static_cast<char>(character);
      continue;
    }
    if (character == '"') {
      if (peek() != '"') return;
      take();
    }
    append(row, character);
    if (!after_backslash) append_until(row, [](char next) { return next == '"' || next == '\\'; });
  }
  if (is_last_) fail(row, fmt::format("the quote that opens column {} is never closed", row.size() + 1));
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
  expect_room(row, 1);
  row.text_.push_back(static_cast<char>(character));
}

void Splitter::expect_room(const Row& row, std::size_t count) const {
  if (count > 0 && row.text_.size() + count > max_row_bytes)
    fail(row, fmt::format("longer than {} MiB", max_row_bytes >> 20U));
}

void Splitter::fail(const Row& row, std::string problem) const {
  throw InvalidInput(std::move(problem.append(escape_advice(row))),
                     {.field = fmt::format("row {}", rows_ + 1)});
}

}  // namespace modelkeep::csv
