#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace modelkeep::csv {

inline constexpr std::size_t max_row_bytes = std::size_t{64} << 20U;
inline constexpr std::size_t max_columns = 1'000'000;
/// Stands for the separator of a table with one column.
inline constexpr char no_separator = '\n';

/// So many bytes may be read after the end of a Row's cell, which lets a number be read a word at a time.
inline constexpr std::size_t cell_slack = 24;

/// The cells of one row.
class Row {
 public:
  Row() = default;
  /// A row that is filled again and again keeps room for its longest line. A copy takes only what is in use.
  Row(const Row& other);
  Row(Row&& other) noexcept = default;
  Row& operator=(const Row& other) { return *this = Row(other); }
  Row& operator=(Row&& other) noexcept = default;
  ~Row() = default;

  /// Counted from 1 as a spreadsheet does, empty rows included.
  [[nodiscard]] std::size_t number() const { return number_; }
  /// The number of cells.
  [[nodiscard]] std::size_t size() const { return cells_.size(); }
  /// The length of the cells and their padding.
  [[nodiscard]] std::size_t bytes() const { return bytes_; }
  /// A cell's text, without its quotes or the spaces outside them. It is empty past the last cell.
  [[nodiscard, gnu::always_inline]] std::string_view operator[](std::size_t column) const {
    return column < size() ? cell(column) : std::string_view();
  }
  /// The same for a column that the row is known to have.
  [[nodiscard, gnu::always_inline]] std::string_view cell(std::size_t column) const {
    return {text_.data() + cells_[column].begin, cells_[column].end - cells_[column].begin};
  }
  /// A cell's text with the spaces around it, if it has no quotes. This is how pandas reads it.
  [[nodiscard]] std::string_view padded(std::size_t column) const {
    if (column >= size() || cells_[column].quoted) return (*this)[column];
    return {text_.data() + cells_[column].padded_begin,
            cells_[column].padded_end - cells_[column].padded_begin};
  }
  [[nodiscard]] bool is_quoted(std::size_t column) const { return column < size() && cells_[column].quoted; }
  /// The number of cells up to the last one that is not empty.
  [[nodiscard]] std::size_t extent() const;
  /// How many cells are not empty.
  [[nodiscard]] std::size_t filled() const;
  /// Whether it has no text at all. A lone "" does not count: it is a missing value in a table of one column.
  [[nodiscard]] bool is_empty() const { return extent() == 0 && !(size() == 1 && is_quoted(0)); }
  /// Whether it starts with "# ", outside quotes.
  [[nodiscard]] bool is_comment() const { return comment_; }
  /// Whether it has a quote after a backslash that was not read as an escape, though it may be one.
  [[nodiscard]] bool has_doubtful_escape() const { return doubtful_escape_; }
  /// In a table parted by spaces, whether it has two spaces together or ends in one.
  [[nodiscard]] bool has_extra_spaces() const { return extra_spaces_; }

 private:
  friend class Splitter;
  /// Positions in `text_`.
  struct Cell {
    /// A cell with no padding.
    Cell(std::size_t first, std::size_t stop)
        : begin(static_cast<std::uint32_t>(first)),
          end(static_cast<std::uint32_t>(stop)),
          padded_begin(begin),
          padded_end(end) {}

    std::uint32_t begin;
    std::uint32_t end;
    std::uint32_t padded_begin;
    std::uint32_t padded_end;
    bool quoted = false;
  };

  std::size_t number_ = 0;
  std::size_t bytes_ = 0;
  bool comment_ = false;
  bool doubtful_escape_ = false;
  bool extra_spaces_ = false;
  std::string text_;
  std::vector<Cell> cells_;
};

/// What to add to an error about this row, if a doubtful escape may be its cause.
[[nodiscard]] std::string_view escape_advice(const Row& row);

/// The position of the first CR or LF, or else the size of `text`.
[[nodiscard]] std::size_t line_end(std::string_view text);
/// The position after the CR, LF or CRLF that starts at `end`.
[[nodiscard]] inline std::size_t past_line_end(std::string_view text, std::size_t end) {
  return end + (text[end] == '\r' && end + 1 < text.size() && text[end + 1] == '\n' ? 2 : 1);
}

/// Cuts text into rows and cells, with the quoting of RFC 4180. A space as the separator stands for any run
/// of spaces.
///
/// Spark and R write a quote within a cell as \" where the RFC doubles it. Once a text shows a \" that is
/// malformed under the RFC, backslashes in its quoted cells are read as escapes from there on.
class Splitter {
 public:
  /// A document may well start with "# ". So in a table that `has_documents`, such a row is a comment only if
  /// it lacks the separator that the table's other rows have.
  Splitter(char separator, bool has_documents) : separator_(separator), has_documents_(has_documents) {}

  /// Reads the row at the start of `text`, which may be an empty row, and returns how many bytes it takes.
  /// That is 0 if `text` holds no whole row. A row needs no line end if `text` is the last of the input.
  /// Throws InvalidInput.
  [[nodiscard]] std::size_t split(std::string_view text, bool is_last, Row& row);
  /// Counts rows that a copy of this splitter has read.
  void skip(std::size_t rows) { rows_ += rows; }
  [[nodiscard]] std::size_t rows_read() const { return rows_; }
  [[nodiscard]] bool reads_backslash_escapes() const { return backslash_escapes_; }

 private:
  std::size_t split_simple_line(std::string_view text, Row& row) const;
  bool trim_unquoted(std::string_view line, Row::Cell& cell) const;
  std::size_t split_any_row(std::string_view text, bool is_last, Row& row);
  int peek();
  int take();
  bool read_cell(Row& row);
  void read_quoted(Row& row);
  template <class Stop>
  void append_until(Row& row, Stop stops);
  bool is_escaped_quote(Row& row, int following);
  void restore_quotes(Row& row, std::size_t begin, std::size_t end) const;
  void append(Row& row, int character) const;
  void expect_room(const Row& row, std::size_t count) const;
  [[nodiscard]] bool is_padding(int character) const;
  [[nodiscard]] bool ends_cell(int character) const;
  [[noreturn]] void fail(const Row& row, std::string problem) const;

  char separator_;
  bool has_documents_;
  std::size_t rows_ = 0;
  bool backslash_escapes_ = false;
  // While `split_any_row` runs: what is left of its text, and whether it has looked past the end of that.
  std::string_view rest_;
  bool is_last_ = false;
  bool ran_out_ = false;
};

}  // namespace modelkeep::csv
