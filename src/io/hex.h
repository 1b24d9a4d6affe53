#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

/// Numbers and bytes as hexadecimal text. Reading is strict, so that each value has only one spelling.
namespace modelkeep {

inline constexpr std::size_t hex64_digits = 16;

/// 16 lowercase digits, the most significant first.
[[nodiscard]] std::string to_hex64(std::uint64_t value);
/// Takes only what `to_hex64` gives.
[[nodiscard]] std::optional<std::uint64_t> from_hex64(std::string_view digits);

/// Two lowercase digits for each byte.
[[nodiscard]] std::string to_hex(std::string_view bytes);
/// Takes only what `to_hex` gives.
[[nodiscard]] std::optional<std::string> from_hex(std::string_view digits);

}  // namespace modelkeep
