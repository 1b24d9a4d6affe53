#pragma once

#include <string_view>

#include "modelkeep/record.h"

namespace modelkeep {

/// Strict JSON as a Value: objects are Records and arrays Lists. Throws InvalidInput for bad syntax, a
/// repeated key, or nesting deeper than `Limits::nesting` allows by default.
[[nodiscard]] Value parse_json(std::string_view text);

}  // namespace modelkeep
