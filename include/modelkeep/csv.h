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

struct CsvOptions {
  /// The columns to read, in the order wanted: a heading, or a position counted from 1.
  /// A model's `inputs().columns` fits here. None means all, each as numbers if its first rows are.
  std::vector<ColumnSpec> columns = {};
  /// After `columns`, also read every other column of numbers.
  bool other_numbers = false;
  /// With no `columns`: keep only the columns of numbers, and fail unless there are this many (0: any).
  std::optional<std::size_t> number_columns = {};
  /// Columns to append to those, with their text exactly as written.
  std::vector<std::string> verbatim = {};
  /// These three are found from the file unless given.
  std::optional<char> separator = {};
  std::optional<char> decimal_mark = {};
  std::optional<bool> has_header = {};
  WorkOptions work = {};
};

/// Reads a table a block of rows at a time (see docs/tables.md for the forms it takes).
/// Throws IoError, or InvalidInput naming the row and the column.
class MODELKEEP_API CsvReader {
 public:
  explicit CsvReader(const std::filesystem::path& path, const CsvOptions& options = {});
  /// `input` must outlive the reader; `name` stands for it in errors.
  CsvReader(std::istream& input, std::string name, const CsvOptions& options = {});
  CsvReader(const CsvReader&) = delete;
  CsvReader& operator=(const CsvReader&) = delete;
  ~CsvReader();

  /// The heading of each column in the file; empty where it has none.
  [[nodiscard]] const std::vector<std::string>& headings() const noexcept;
  /// Which of those a column of the result is. Both count from 0, and an `unused` column is none.
  [[nodiscard]] std::optional<std::size_t> position(std::size_t column) const noexcept;

  /// The next rows, a few megabytes at most. A table with no rows is the end.
  [[nodiscard]] Table next();
  /// All the rows that are left.
  [[nodiscard]] Table rest();
  /// Restates an error about a cell of the latest table in terms of the file's rows and headings.
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

[[nodiscard]] MODELKEEP_API Table read_csv(const std::filesystem::path& path, const CsvOptions& options = {});

/// The table as CSV: numbers in the shortest form that reads back exactly, and text that a spreadsheet
/// would run as a formula behind an apostrophe.
[[nodiscard]] MODELKEEP_API std::string to_csv(const Table& table, bool with_header = true);

/// Writes the tables that `next` gives, until one has no rows, as one CSV file. Atomic, like `save`.
MODELKEEP_API void write_csv(const std::filesystem::path& path, const std::function<Table()>& next);

}  // namespace modelkeep
