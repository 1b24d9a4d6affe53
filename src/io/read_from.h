#pragma once

// The option `read_from`, which the command calls --columns. It lists the heading or key to read for each of
// a model's inputs, and means the same for CSV and for JSON Lines.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/table.h"

namespace modelkeep {

/// Ends a message that speaks of --columns.
inline constexpr std::string_view read_from_option = " (in C++, the option `read_from`)";

/// The `inputs` under the `names` that the file has for them, or nothing if the names change nothing. `width`
/// counts the inputs of a model that has no list of them, and may be 0 for any count. Throws InvalidInput
/// unless there is one name for each input.
[[nodiscard]] std::optional<std::vector<ColumnSpec>> columns_read_from(const std::vector<std::string>& names,
                                                                       const std::vector<ColumnSpec>& inputs,
                                                                       std::optional<std::size_t> width);

}  // namespace modelkeep
