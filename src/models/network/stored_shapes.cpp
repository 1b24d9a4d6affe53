#include "models/network/stored_shapes.h"

#include <algorithm>
#include <charconv>

#include "core/sizes.h"
#include "models/network/layers/setting.h"

namespace modelkeep::network {
namespace {

const Value* member(const Value* record, std::string_view name) {
  return record != nullptr && record->type() == ValueType::record ? record->record().find(name) : nullptr;
}

const Value* item(const Value* list, std::size_t index) {
  const bool present = list != nullptr && list->type() == ValueType::list && index < list->list().size();
  return present ? &list->list()[index] : nullptr;
}

const Value* note(const Record& fields, std::size_t layer, std::string_view name) {
  return member(item(member(fields.find("origin"), "layers"), layer), name);
}

std::size_t extent_of(const Value& value) {
  if (value.type() == ValueType::unsigned_integer) return value.unsigned_integer();
  return value.type() == ValueType::integer && value.integer() >= 0 ? value.unsigned_integer() : any_extent;
}

/// Whether the text of format 1 shows a layer's input too.
bool keeps_its_shape(std::string_view type) {
  return type.find("Dropout") != std::string_view::npos || type.ends_with("Normalization") ||
         type == "GaussianNoise" || type == "PReLU";
}

}  // namespace

std::optional<Shape> built_input(const Record& fields, std::size_t layer) {
  const Value* extents = item(note(fields, layer, "build"), 0);
  if (item(extents, 0) == nullptr) return std::nullopt;
  Shape shape;
  for (const Value& extent : std::span(extents->list()).subspan(1)) shape.push_back(extent_of(extent));
  return shape;
}

std::optional<Shape> printed_output(const Record& fields, std::size_t layer) {
  const Value* printed = note(fields, layer, "output_shape");
  if (printed == nullptr || printed->type() != ValueType::text || !printed->text().starts_with('(')) {
    return std::nullopt;
  }
  const std::string& text = printed->text();
  Shape shape;
  for (std::size_t at = text.find(", "); at != std::string::npos; at = text.find(", ", at + 1)) {
    std::from_chars(text.data() + at + 2, text.data() + text.size(), shape.emplace_back(any_extent));
  }
  return shape;
}

std::optional<Shape> stored_input(const Record& fields) {
  std::optional<Shape> shape = built_input(fields, 0);
  const Value* type = member(item(fields.find("layers"), 0), "type");
  if (!shape && type != nullptr && type->type() == ValueType::text && keeps_its_shape(type->text())) {
    shape = printed_output(fields, 0);
  }
  const auto unusable = [](std::size_t extent) { return extent == 0 || extent > max_sample_values; };
  return shape && std::ranges::none_of(*shape, unusable) ? shape : std::nullopt;
}

}  // namespace modelkeep::network
