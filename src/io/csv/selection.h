#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/csv/table_layout.h"
#include "modelkeep/csv.h"

namespace modelkeep::csv {

/// One column of the result.
struct Selected {
  /// Its position in the file; meaningless for an unused column.
  std::size_t position = 0;
  ColumnSpec spec;
  bool verbatim = false;
};

/// The options with `read_from` worked into `columns`, which then has the names to look for in the file.
/// Throws InvalidInput if `read_from` does not have one name for each of the model's inputs.
[[nodiscard]] CsvOptions with_file_names(const CsvOptions& options);

/// The columns that `options` asks for, followed by its `verbatim` ones. It may add to the layout's warnings.
/// Throws InvalidInput if the table lacks a column, or if it is unclear which one is meant.
[[nodiscard]] std::vector<Selected> select_columns(TableLayout& layout, const CsvOptions& options);

/// A column as messages name it: its heading in quotes, or its position counted from 1.
[[nodiscard]] std::string column_label(const TableLayout& layout, std::size_t position);

}  // namespace modelkeep::csv
