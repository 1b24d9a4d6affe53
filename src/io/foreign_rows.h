#pragma once

// Tells from an input's first bytes that it is not the text that a reader of rows expects, so that the error
// can say what it is and how to use it.

#include <optional>
#include <string_view>

namespace modelkeep {

/// A sort of file that modelkeep does not read as rows.
struct ForeignRows {
  /// Such as "a Parquet file".
  std::string_view name;
  /// What to do with it, as an order without a full stop.
  std::string_view advice;
};

/// Recognises the binary files that only ever hold tables, such as Parquet and workbooks.
[[nodiscard]] std::optional<ForeignRows> table_file_named(std::string_view head);

/// Whether the text starts with a JSON object that has a key, or with an array of records or of numbers.
[[nodiscard]] bool starts_as_json(std::string_view head);

/// Throws InvalidInput for those files, and for archives, compressed data, pickles and UTF-16.
void refuse_foreign_rows(std::string_view head);

/// Throws InvalidInput if what was given as CSV is JSON.
void refuse_json_as_csv(std::string_view head);

}  // namespace modelkeep
