#pragma once

#include <string_view>

#include "modelkeep/record.h"

namespace modelkeep {

/// Looks up a field of a record that has been validated already. Returns null if the field is absent or holds
/// null, which validation treats alike.
[[nodiscard]] inline const Value* optional_field(const Record& record, std::string_view name) {
  const Value* value = record.find(name);
  return value == nullptr || value->is_null() ? nullptr : value;
}

}  // namespace modelkeep
