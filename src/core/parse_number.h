#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace modelkeep {

/// Empty unless all of `text` is one number that T can hold. It does not depend on the locale.
template <class T>
[[nodiscard]] std::optional<T> whole_text_as(std::string_view text) {
  T value{};
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && stop == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace modelkeep
