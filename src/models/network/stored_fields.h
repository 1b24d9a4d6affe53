#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "modelkeep/record.h"

// Small tools for moving fields between a network and its bare weights.
namespace modelkeep::network {

/// Where a network's `origin` keeps what a flat set of tensors had besides its values.
inline constexpr const char* tensor_names_field = "tensor_names";
inline constexpr const char* tensor_metadata_field = "tensor_metadata";

/// Does nothing if `from` lacks the field.
inline void copy_field(const Record& from, std::string_view name, Record& to, std::string new_name) {
  if (const Value* value = from.find(name); value != nullptr && !value->is_null())
    to.set(std::move(new_name), *value);
}

[[nodiscard]] inline Record record_or_empty(const Record& record, std::string_view name) {
  const Value* value = record.find(name);
  return value != nullptr && value->type() == ValueType::record ? value->record() : Record();
}

/// Sets the field, or removes it if `value` is empty.
inline void set_unless_empty(Record& record, const char* name, Record value) {
  if (value.empty()) {
    record.erase(name);
  } else {
    record.set(name, std::move(value));
  }
}

}  // namespace modelkeep::network
