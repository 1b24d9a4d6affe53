#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/table.h"

namespace modelkeep::jsonl {

/// The answer to a refused line. `copied` has one row of JSON, or no columns.
[[nodiscard]] std::string error_line(const std::vector<Column>& copied, std::string_view message);

}  // namespace modelkeep::jsonl
