#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "modelkeep/record.h"

// Small tools for moving fields between a network and its bare weights.
namespace modelkeep::network {

/// Where a network's `origin` keeps what a flat set of tensors had besides its values.
inline constexpr const char* tensor_names_field = "tensor_names";
inline constexpr const char* tensor_metadata_field = "tensor_metadata";

/// Null if `record` is null, is not a record, or has no such member.
[[nodiscard]] inline const Value* member(const Value* record, std::string_view name) {
  return record != nullptr && record->type() == ValueType::record ? record->record().find(name) : nullptr;
}

/// Empty if `list` is null or is not a list.
[[nodiscard]] inline std::span<const Value> items_of(const Value* list) {
  if (list == nullptr || list->type() != ValueType::list) return {};
  return list->list();
}

/// What a file notes about a layer besides its weights. A decoder keeps these notes in `origin.layers`, which
/// mirrors the file's layers and their sublayers. Nothing validates them. Null if there are none.
[[nodiscard]] inline const Value* layer_notes(const Record& fields, std::size_t index) {
  const std::span<const Value> layers = items_of(member(fields.find("origin"), "layers"));
  return index < layers.size() ? &layers[index] : nullptr;
}

[[nodiscard]] inline const Value* sublayer_notes(const Value* notes, std::string_view key) {
  return member(member(notes, "sublayers"), key);
}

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
