#pragma once

#include <cstddef>
#include <iosfwd>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

namespace modelkeep::csv {

inline constexpr std::size_t max_row_bytes = std::size_t{64} << 20U;
inline constexpr std::size_t max_columns = 1'000'000;
/// The separator of a table with one column.
inline constexpr char no_separator = '\n';

/// The cells of one row, without their quotes or the spaces outside them.
class Row {
 public:
  /// Counted from 1 as a spreadsheet does, empty rows included.
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::size_t size() const { return ends_.size(); }
  [[nodiscard]] std::size_t bytes() const { return text_.size(); }
  /// Empty past the last cell.
  [[nodiscard]] std::string_view operator[](std::size_t column) const {
    if (column >= size()) return {};
    const std::size_t begin = column == 0 ? 0 : ends_[column - 1];
    return std::string_view(text_).substr(begin, ends_[column] - begin);
  }
  /// The size without the empty cells at the end.
  [[nodiscard]] std::size_t extent() const;
  /// How many cells are not empty.
  [[nodiscard]] std::size_t filled() const;
  /// Whether it starts with "# ", outside quotes.
  [[nodiscard]] bool is_comment() const { return comment_; }
  /// The cells of the empty row just above, or 0 if there is none.
  [[nodiscard]] std::size_t empty_cells_above() const { return empty_cells_above_; }

 private:
  friend class Splitter;
  std::size_t number_ = 0;
  std::size_t empty_cells_above_ = 0;
  bool comment_ = false;
  std::string text_;
  std::vector<std::size_t> ends_;
};

/// Serves `start`, and then `rest` if there is one, so that a stream's start can be read more than once.
class Replay final : public std::streambuf {
 public:
  Replay(std::string start, std::istream* rest);

 private:
  int_type underflow() override;

  std::string buffer_;
  std::istream* rest_;
};

/// Appends up to `count` bytes and returns whether there were any. Throws IoError.
bool append_from(std::istream& input, std::size_t count, std::string& text);

/// Cuts text into rows and cells, with RFC 4180's quoting. A space as separator stands for any run of them.
class Splitter {
 public:
  Splitter(std::streambuf& input, char separator) : input_(&input), separator_(separator) {}

  /// Reads the next row that is not empty; false at the end. Throws InvalidInput.
  bool next(Row& row);

 private:
  bool read_cell(Row& row);
  void read_quoted(Row& row);
  void restore_quotes(Row& row, std::size_t begin, std::size_t end) const;
  void skip_padding();
  void append(Row& row, int character) const;
  [[nodiscard]] bool is_padding(int character) const;
  [[noreturn]] void fail(std::string problem) const;

  std::streambuf* input_;
  char separator_;
  std::size_t rows_ = 0;
  bool quoted_ = false;
};

}  // namespace modelkeep::csv
