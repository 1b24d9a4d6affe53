#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "modelkeep/record.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// "[2, 3]"; `any_extent` shows as "any".
[[nodiscard]] std::string shape_text(const Shape& shape);
/// "f64 [2, 3]".
[[nodiscard]] std::string tensor_text(const TensorView& tensor);
/// A user's text in double quotes, shortened to suit a message.
[[nodiscard]] std::string in_quotes(std::string_view text);
/// A value as the "found" half of a message: 7, "abc", f64 [2, 3], a list of 4.
[[nodiscard]] std::string value_text(const Value& value);
/// One element as a label: text as it is, numbers in the shortest form that reads back exactly.
[[nodiscard]] std::string element_text(const TensorView& tensor, std::size_t index);
/// "a, b or c", with `last` in place of "or"; a long list is cut short.
[[nodiscard]] std::string listing(std::span<const std::string> items, std::string_view last = "or");
/// "expected X, found Y".
[[nodiscard]] std::string expected_found(std::string_view expected, std::string_view found);
/// "1 row", "2 rows".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
[[nodiscard]] std::string ascii_lower(std::string_view text);
/// The bytes in the UTF-8 character that starts `text`, or 0 if none does.
[[nodiscard]] std::size_t utf8_length(std::string_view text);
[[nodiscard]] bool is_utf8(std::string_view text);

[[nodiscard]] inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}
[[nodiscard]] inline std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace modelkeep
