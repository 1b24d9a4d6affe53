#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "io/csv/cells.h"
#include "io/csv/selection.h"
#include "io/csv/text_column.h"

namespace modelkeep::csv {

/// The values of some rows, one row after another. Each row adds a number for each selected column of
/// numbers, and a text for each of text.
struct RowValues {
  struct Text {
    /// Positions in `characters`.
    std::size_t begin = 0;
    std::size_t end = 0;
    bool missing = false;
  };

  /// Only the first `number_count` are in use, so that a row's can be written with no check for each.
  std::vector<double> numbers;
  std::size_t number_count = 0;
  std::vector<Text> texts;
  /// Only the first `character_count` are in use, and `cell_slack` more may be read.
  std::string characters;
  std::size_t character_count = 0;

  [[nodiscard]] double* add_numbers(std::size_t count) {
    number_count += count;
    if (number_count > numbers.size()) numbers.resize(2 * number_count);
    return numbers.data() + (number_count - count);
  }

  /// Returns the place for the text's characters, which has `cell_slack` bytes to spare after it.
  [[nodiscard, gnu::always_inline]] char* add_text(std::size_t size, bool missing) {
    Text& text = texts.emplace_back();
    text.begin = character_count;
    text.end = character_count += size;
    text.missing = missing;
    if (text.end + cell_slack > characters.size()) characters.resize(2 * (text.end + cell_slack));
    return &characters[text.begin];
  }

  void clear() {
    number_count = 0;
    texts.clear();
    character_count = 0;
  }
};

/// Turns the selected cells of a row into numbers (cells.h) or text (text_column.h).
class CellReader {
 public:
  /// Learns the decimal mark from the layout's sample. `layout` and `selected` must outlive this.
  CellReader(const TableLayout& layout, const std::vector<Selected>& selected, const CsvOptions& options,
             std::string name);

  /// Appends the values of a row that has all the table's columns. Throws InvalidInput, which names the cell.
  void read(const Row& row, RowValues& values);
  /// Goes up whenever a row changes how later ones are read, or gets a warning that is given only once.
  [[nodiscard]] int lessons() const {
    return numbers_.lessons() + (saw_unquoted_na_ ? 1 : 0) + (saw_padding_ ? 1 : 0);
  }
  /// A reader for another thread, which gives no warnings.
  [[nodiscard]] CellReader silent_copy() const;
  [[nodiscard]] ErrorPlace place(std::size_t row, const Selected& column) const;

 private:
  /// How one of the selected columns is read. If it has neither `time` nor `text`, it holds numbers.
  /// Like a TextColumn, it shares no line of the cache with what a thread writes.
  struct alignas(64) Rule {
    std::size_t position = 0;
    const Selected* column = nullptr;
    const TimeInput* time = nullptr;
    std::unique_ptr<const TextColumn> text = {};
  };

  void find_decimal_mark(const std::vector<Selected>& selected);
  void read_text(const Row& row, const Rule& rule, RowValues& values);
  void read_unusual_text(const Row& row, const Rule& rule, RowValues& values);
  void warn_of_padding(const Row& row, const Selected& column);
  void warn_if_missing_in_r(const Row& row, const Selected& column);

  const TableLayout* layout_;
  std::string name_;
  MissingSpellings missing_;
  NumberReader numbers_;
  /// Unused columns have none.
  std::shared_ptr<const std::vector<Rule>> rules_;
  std::size_t numbers_per_row_ = 0;
  bool is_silent_ = false;
  bool saw_unquoted_na_ = false;
  bool saw_padding_ = false;
};

}  // namespace modelkeep::csv
