#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modelkeep/error.h"
#include "modelkeep/export.h"
#include "modelkeep/table.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// Which columns of a CSV file to read, and how the file is set out. To read rows for a model, set `columns`
/// to its `inputs().columns` and `number_columns` to its `inputs().width`.
struct CsvOptions {
  /// The columns to read, in the order wanted. A name of your own is a heading, or else a position counted
  /// from 1. If this is empty, every column is read: as numbers if its first rows are, and otherwise as text.
  std::vector<ColumnSpec> columns = {};
  /// After `columns`, also read every other column of numbers.
  bool other_numbers = false;
  /// If `columns` is empty, read only the columns of numbers, and fail unless there are this many. 0 accepts
  /// any count.
  std::optional<std::size_t> number_columns = {};
  /// Columns to add at the end as text, exactly as written, such as ids.
  std::vector<std::string> verbatim = {};
  /// These three are found from the file's first rows unless they are given.
  std::optional<char> separator = {};
  std::optional<char> decimal_mark = {};
  std::optional<bool> has_header = {};
  WorkOptions work = {};
  /// The spellings of a missing cell, in place of NA, null and the other usual ones. An empty cell is always
  /// missing. Either way, a text that the model holds as a category is that category.
  std::optional<std::vector<std::string>> missing = {};
  /// For a file whose headings are not the model's names: the heading or position to read for each of the
  /// model's inputs, in the model's order.
  std::vector<std::string> read_from = {};
  /// On a pipe, give the rows that have arrived without waiting for more, once they show how the table is set
  /// out. If later rows show that a file would have been read otherwise, `next` throws InvalidInput.
  bool as_rows_arrive = false;
};

/// Reads a table of UTF-8 text a block of rows at a time. It finds the separator, the header and the decimal
/// mark from the first rows, and passes a warning to `work.on_warning` wherever it had to guess.
/// Throws IoError, or InvalidInput naming the row and the column.
class MODELKEEP_API CsvReader final : public TableReader {
 public:
  explicit CsvReader(const std::filesystem::path& path, const CsvOptions& options = {});
  /// `input` must outlive the reader; `name` stands for it in errors.
  CsvReader(std::istream& input, std::string name, const CsvOptions& options = {});
  ~CsvReader() override;

  /// The heading of each column in the file; empty where it has none.
  [[nodiscard]] const std::vector<std::string>& headings() const noexcept;
  /// Where in the file a column of the result was read from. Both count from 0. An `unused` column is not
  /// read, and so has no position.
  [[nodiscard]] std::optional<std::size_t> position(std::size_t column) const noexcept;

  /// The next rows, a few megabytes at most. A table with no rows is the end.
  [[nodiscard]] Table next() override;
  /// All the rows that are left.
  [[nodiscard]] Table rest();
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const override;
  /// The result has this many columns, followed by the `verbatim` ones.
  [[nodiscard]] std::size_t input_columns() const noexcept;
  [[nodiscard]] std::size_t copied_columns() const noexcept override;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Reads a whole file, as CsvReader does.
[[nodiscard]] MODELKEEP_API Table read_csv(const std::filesystem::path& path, const CsvOptions& options = {});

/// How text that a spreadsheet would run as a formula, such as =A1 or -Nq7, is written.
enum class CsvText : bool {
  /// Behind an apostrophe, which makes a spreadsheet show it as text.
  guarded,
  /// As it is, so that ids still join with other tables.
  raw,
};

/// The table as CSV, with numbers in the shortest form that reads back exactly.
[[nodiscard]] MODELKEEP_API std::string to_csv(const Table& table, bool with_header = true,
                                               CsvText text = CsvText::guarded, const WorkOptions& work = {});

/// Writes the tables that `next` gives, until one has no rows, as one CSV file. Like `save`, it leaves any
/// old file in place unless it succeeds.
MODELKEEP_API void write_csv(const std::filesystem::path& path, const std::function<Table()>& next,
                             CsvText text = CsvText::guarded, const WorkOptions& work = {});

}  // namespace modelkeep
