#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "io/csv/layout.h"
#include "modelkeep/csv.h"

namespace modelkeep::csv {

/// One column of the result.
struct Selected {
  /// Its position in the file; meaningless for an unused column.
  std::size_t position = 0;
  ColumnSpec spec;
  bool verbatim = false;
};

/// The columns that `options` asks for. Throws InvalidInput if the table lacks one or leaves the choice open.
[[nodiscard]] std::vector<Selected> select_columns(Layout& layout, const CsvOptions& options);

/// A column as messages name it: its heading in quotes, or its position counted from 1.
[[nodiscard]] std::string column_label(const Layout& layout, std::size_t position);

}  // namespace modelkeep::csv
