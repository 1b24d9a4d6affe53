#include "core/text.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/dtype.h"
#include "core/sizes.h"
#include "modelkeep/error.h"

namespace modelkeep {

std::string shape_text(const Shape& shape) {
  std::string text = "[";
  for (const std::size_t extent : shape) {
    if (text.size() > 1) text += ", ";
    text += extent == any_extent ? "any" : std::to_string(extent);
  }
  return text + "]";
}

std::string tensor_text(const TensorView& tensor) {
  return fmt::format("{} {}", dtype_name(tensor.dtype()), shape_text(tensor.shape()));
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t max_length = 80;
  if (text.size() <= max_length) return fmt::format("\"{}\"", text);
  std::size_t end = 0;
  while (end < max_length) end += std::max<std::size_t>(utf8_length(text.substr(end)), 1);
  return fmt::format("\"{}...\"", text.substr(0, end));
}

std::string value_text(const Value& value) {
  switch (value.type()) {
    case ValueType::null: return "null";
    case ValueType::boolean: return value.boolean() ? "true" : "false";
    case ValueType::integer: return std::to_string(value.integer());
    case ValueType::unsigned_integer: return std::to_string(value.unsigned_integer());
    case ValueType::number: return fmt::format("{}", value.number());
    case ValueType::text: return in_quotes(value.text());
    case ValueType::bytes: return counted(value.bytes().size(), "byte");
    case ValueType::tensor: return tensor_text(value.tensor());
    case ValueType::list: return "a list of " + counted(value.list().size(), "value");
    case ValueType::record: return "a record of " + counted(value.record().size(), "field");
    case ValueType::tagged: break;
  }
  return "a value tagged " + in_quotes(value.tagged().tag());
}

std::string element_text(const TensorView& tensor, std::size_t index) {
  if (tensor.dtype() == DType::text) return tensor.values<std::string>()[index];
  if (tensor.dtype() == DType::i64) return std::to_string(tensor.values<std::int64_t>()[index]);
  if (tensor.dtype() == DType::u64) return std::to_string(tensor.values<std::uint64_t>()[index]);
  if (tensor.dtype() == DType::f32) return fmt::format("{}", tensor.values<float>()[index]);
  double value = 0;
  copy_as_doubles(tensor, index, {&value, 1});
  if (tensor.dtype() == DType::boolean) return value == 0 ? "false" : "true";
  return fmt::format("{}", value);
}

std::string listing(std::span<const std::string> items, std::string_view last) {
  constexpr std::size_t max_items = 24;
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), max_items); ++i) {
    if (i > 0) text += i + 1 == items.size() ? fmt::format(" {} ", last) : ", ";
    text += items[i];
  }
  if (items.size() > max_items) text += fmt::format(" {} {} more", last, items.size() - max_items);
  return text;
}

std::string expected_found(std::string_view expected, std::string_view found) {
  return fmt::format("expected {}, found {}", expected, found);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string ascii_lower(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return lower;
}

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

std::size_t utf8_length(std::string_view text) {
  if (text.empty()) return 0;
  const auto leading_ones = static_cast<std::size_t>(std::countl_one(static_cast<std::uint8_t>(text[0])));
  if (leading_ones == 0) return 1;
  return leading_ones <= text.size() && is_utf8(text.substr(0, leading_ones)) ? leading_ones : 0;
}

std::string printable(std::string_view text) {
  std::string shown;
  shown.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const std::string_view character = text.substr(0, std::max<std::size_t>(length, 1));
    const bool control = character < " " || (character >= "\x7f" && character <= "\u009f");
    // Unicode's bidirectional controls would make a terminal reorder the text around them.
    // NOLINTNEXTLINE(misc-misleading-bidirectional)
    const bool reorders = (character >= "\xe2\x80\xaa" && character <= "\xe2\x80\xae") ||
                          (character >= "\xe2\x81\xa6" && character <= "\xe2\x81\xa9");
    if (length == 0 || control || reorders) {
      for (const char byte : character) shown += fmt::format("\\x{:02x}", static_cast<std::uint8_t>(byte));
    } else {
      shown += character;
    }
    text.remove_prefix(character.size());
  }
  return shown;
}

}  // namespace modelkeep
