#pragma once

// R's write.table starts each row with the row's name, and leaves that column out of the header. If that goes
// unnoticed, every heading stands over the wrong column.

#include <cstddef>
#include <cstdint>
#include <span>

#include "io/csv/splitter.h"

namespace modelkeep::csv {

enum class RowNames : std::uint8_t {
  absent,
  present,
  /// Every row ends in an empty cell that the header lacks: a trailing separator, or a missing value.
  perhaps_with_empty_end,
  /// Every row has extra spaces, which could hide a missing value.
  perhaps_with_hidden_gap,
};

/// Whether the first cells count 1, 2, 3 and so on.
[[nodiscard]] bool starts_with_row_numbers(std::span<const Row> rows);

/// `width` is the number of columns in `rows`, without any at the end that are empty throughout.
[[nodiscard]] RowNames find_row_names(const Row& header, std::span<const Row> rows, std::size_t width,
                                      char separator);

}  // namespace modelkeep::csv
