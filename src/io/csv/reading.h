#pragma once

// One reading of a table, from its top. It finds the layout from the first rows (table_layout.h) and chooses
// the columns (selection.h). Then it goes through the input again, taking the rows that are data
// (data_rows.h) and reading their cells (cell_reader.h), most of them on other threads (rows_ahead.h).

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv/column_builder.h"
#include "io/csv/text_start.h"

namespace modelkeep::csv {

/// What the caller wants of a table.
struct Request {
  /// Throws InvalidInput if the options make no sense for any table.
  Request(const CsvOptions& given, std::string input_name, std::optional<std::uint64_t> input_size);

  /// `columns` has the names to look for in the file.
  CsvOptions options;
  /// The caller's own `columns`.
  std::vector<ColumnSpec> inputs;
  /// Stands for the input in messages.
  std::string name;
  /// The input's bytes, or 0 if that is not known.
  std::uint64_t size;
};

/// The table has nothing below its header.
class NoRows : public InvalidInput {
 public:
  NoRows() : InvalidInput("the table has no rows of data") {}
};

class Reading {
 public:
  /// Takes the text out of `start`. `request` must outlive this. Throws IoError or InvalidInput.
  Reading(TextStart& start, const Request& request);
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading() = default;

  [[nodiscard]] const TableLayout& layout() const { return layout_; }
  [[nodiscard]] const std::vector<Selected>& selected() const { return selected_; }
  /// What the few rows that it has seen leave open, with the way to settle it. Empty if nothing.
  [[nodiscard]] std::string_view doubt() const { return doubt_; }

  /// The next block, which ends early where the input pauses. If it `may_wait`, it has no rows only at the
  /// end.
  [[nodiscard]] Table next(bool may_wait = true,
                           std::size_t max_rows = std::numeric_limits<std::size_t>::max());
  [[nodiscard]] Table rest();
  /// The file's number for each row of the latest table.
  [[nodiscard]] const std::vector<std::size_t>& row_numbers() const { return row_numbers_; }
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const;

 private:
  std::vector<Selected> choose_columns();
  void expect_documents();
  [[nodiscard]] std::string_view find_doubt() const;
  Found read_block(ColumnBuilder& builder, bool may_wait, std::size_t max_rows);

  // Each of these is made from those above it.
  const Request* request_;
  TableLayout layout_;
  TextWindow window_;
  DataRows rows_;
  std::vector<Selected> selected_;
  CellReader cells_;
  RowsAhead ahead_;
  std::string_view doubt_;
  std::vector<std::size_t> row_numbers_;
};

}  // namespace modelkeep::csv
