#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "core/times.h"
#include "io/arrow/abi.h"
#include "modelkeep/table.h"

namespace modelkeep::arrow {

/// What a column of this schema is read as, or `unused` if it cannot be read.
[[nodiscard]] ColumnType column_type(const ArrowSchema& schema);

/// The unit of a column of dates, timestamps or durations. Empty for any other column.
[[nodiscard]] std::optional<TimeUnit> time_unit(const ArrowSchema& schema);

/// The schema's type as a message names it, such as "dates or times".
[[nodiscard]] std::string type_text(const ArrowSchema& schema);

/// Some rows of one column in a chunk of a stream.
struct ColumnChunk {
  const ArrowArray& array;
  /// The first row, before the array's own offset is added.
  std::size_t first = 0;
  std::size_t count = 0;
  /// The chunk's array of records, if there is one. Where a whole record is null, so is each of its cells.
  const ArrowArray* records = nullptr;
};

/// The rows as an unnamed Column. `owner` keeps the chunk alive for as long as the result points into it.
/// The schema's `column_type` must not be `unused`. Throws InvalidInput for an array that breaks Arrow's
/// rules in a way that can be seen; the interface does not give the sizes of most buffers.
[[nodiscard]] Column decode_column(const ArrowSchema& schema, const ColumnChunk& chunk,
                                   const std::shared_ptr<const void>& owner);

/// The same for a column that has a `time_unit`, as the numbers that `wanted` takes.
[[nodiscard]] Column decode_times(const ArrowSchema& schema, const ColumnChunk& chunk,
                                  const TimeInput& wanted);

}  // namespace modelkeep::arrow
