#include "io/checksum.h"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // Makes XXH3_64bits choose its instructions at run time.
#endif

#include <array>
#include <new>

namespace modelkeep {
namespace {

constexpr std::string_view hex_digits = "0123456789abcdef";

/// A table, since a checksum's digits would defeat branch prediction.
constexpr auto digit_values = [] {
  std::array<int, 256> values = {};
  values.fill(-1);
  int next = 0;
  for (const char digit : hex_digits) values.at(static_cast<std::uint8_t>(digit)) = next++;
  return values;
}();

/// -1 for anything but a lowercase digit.
int digit_value(char digit) { return digit_values[static_cast<std::uint8_t>(digit)]; }

/// xxHash chooses its instructions at the first long input, which two threads must not do at the same time.
void choose_instructions_once() {
  [[maybe_unused]] static const std::uint64_t chosen = [] {
    const std::array<char, 1024> zeros = {};
    return XXH3_64bits(zeros.data(), zeros.size());
  }();
}

}  // namespace

std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  choose_instructions_once();
  return XXH3_64bits(bytes.data(), bytes.size());
}

RunningChecksum::RunningChecksum() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  choose_instructions_once();
  XXH3_64bits_reset(state_.get());
}

void RunningChecksum::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::uint64_t RunningChecksum::value() const { return XXH3_64bits_digest(state_.get()); }

std::string to_hex64(std::uint64_t value) {
  std::string digits(hex64_digits, '0');
  for (auto digit = digits.rbegin(); digit != digits.rend(); ++digit, value >>= 4U)
    *digit = hex_digits[value % 16];
  return digits;
}

std::optional<std::uint64_t> from_hex64(std::string_view digits) {
  if (digits.size() != hex64_digits) return std::nullopt;
  std::uint64_t value = 0;
  for (const char digit : digits) {
    const int nibble = digit_value(digit);
    if (nibble < 0) return std::nullopt;
    value = (value << 4U) | static_cast<std::uint64_t>(nibble);
  }
  return value;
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
