#include "io/hex.h"

#include <array>

namespace modelkeep {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

/// A checksum's digits are random, so comparisons would keep mispredicting. A table avoids them.
constexpr auto digit_values = [] {
  std::array<int, 256> values = {};
  values.fill(-1);
  int next = 0;
  for (const char digit : hex_digits) values.at(static_cast<std::uint8_t>(digit)) = next++;
  return values;
}();

/// -1 for anything but a lowercase digit.
int digit_value(char digit) { return digit_values[static_cast<std::uint8_t>(digit)]; }

}  // namespace

std::string to_hex64(std::uint64_t value) {
  std::string digits(hex64_digits, '0');
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, value >>= 4U)
    *digit = hex_digits[value % 16];
  return digits;
}

std::optional<std::uint64_t> from_hex64(std::string_view digits) {
  if (digits.size() != hex64_digits) return std::nullopt;
  std::uint64_t value = 0;
  int any_negative = 0;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < hex64_digits; ++i) {
    const int nibble = digit_value(digits[i]);
    any_negative |= nibble;  // NOLINT(*-signed-bitwise)
    value = (value << 4U) + static_cast<std::uint64_t>(nibble);
  }
  return any_negative < 0 ? std::nullopt : std::optional(value);
}

std::string to_hex(std::string_view bytes) {
  std::string digits;
  digits.reserve(2 * bytes.size());
  for (const char byte : bytes) {
    digits += hex_digits[static_cast<std::uint8_t>(byte) / 16];
    digits += hex_digits[static_cast<std::uint8_t>(byte) % 16];
  }
  return digits;
}

std::optional<std::string> from_hex(std::string_view digits) {
  if (digits.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (std::size_t i = 0; i < digits.size(); i += 2) {
    const int high = digit_value(digits[i]);
    const int low = digit_value(digits[i + 1]);
    if (high < 0 || low < 0) return std::nullopt;
    bytes += static_cast<char>((high * 16) + low);
  }
  return bytes;
}

}  // namespace modelkeep
