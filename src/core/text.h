#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "modelkeep/record.h"
#include "modelkeep/tensor.h"

// Small helpers for text, most of them for wording error messages alike everywhere.
namespace modelkeep {

/// Such as "[2, 3]". An `any_extent` shows as "any".
[[nodiscard]] std::string shape_text(const Shape& shape);
/// A tensor's dtype and shape, such as "f64 [2, 3]".
[[nodiscard]] std::string tensor_text(const TensorView& tensor);
/// A user's text in double quotes, shortened to suit a message.
[[nodiscard]] std::string in_quotes(std::string_view text);
/// A short description of a value for a message, such as `7`, `"abc"`, `f64 [2, 3]` or `a list of 4 values`.
[[nodiscard]] std::string value_text(const Value& value);
/// One element as text. A number takes the shortest form that reads back as the same number.
[[nodiscard]] std::string element_text(const TensorView& tensor, std::size_t index);
/// Joins items as "a, b or c", where `last` is the word before the last item. A long list is cut short.
[[nodiscard]] std::string listing(std::span<const std::string> items, std::string_view last = "or");
/// "expected X, found Y".
[[nodiscard]] std::string expected_found(std::string_view expected, std::string_view found);
/// "1 row", "2 rows".
[[nodiscard]] std::string counted(std::size_t count, std::string_view noun);
[[nodiscard]] std::string ascii_lower(std::string_view text);
/// The length in bytes of the first character of `text`, or 0 if it does not start with valid UTF-8.
[[nodiscard]] std::size_t utf8_length(std::string_view text);
[[nodiscard]] bool is_utf8(std::string_view text);

[[nodiscard]] inline std::span<const std::byte> bytes_of(std::string_view text) {
  return std::as_bytes(std::span(text));
}
[[nodiscard]] inline std::string_view text_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace modelkeep
