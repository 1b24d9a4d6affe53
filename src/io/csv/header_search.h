#pragma once

#include <cstddef>
#include <vector>

#include "io/csv/table_layout.h"

namespace modelkeep::csv {

/// How a table would be set out if it had one particular separator.
struct Candidate {
  TableLayout layout;
  /// How many of the wanted column names its header has.
  std::size_t names_found = 0;
};

/// Finds the header and the first row of data among a table's first `rows`, as split at `separator`.
[[nodiscard]] Candidate find_header(std::vector<Row> rows, char separator, const CsvOptions& options,
                                    bool has_documents);

}  // namespace modelkeep::csv
