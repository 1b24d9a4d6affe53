#include "formats/pickle/literals.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "io/hex.h"

namespace modelkeep::pickle {
namespace {

/// `magnitude` is little-endian.
std::string signed_hex(bool negative, std::string magnitude) {
  std::ranges::reverse(magnitude);
  const std::string digits = to_hex(magnitude);
  const std::size_t first = digits.find_first_not_of('0');
  return first == std::string::npos ? "0x0" : (negative ? "-0x" : "0x") + digits.substr(first);
}

/// Replaces a little-endian number with `number * factor + carry`, and returns what did not fit.
unsigned multiply_add(std::string& number, unsigned factor, unsigned carry) {
  for (char& byte : number) {
    carry += static_cast<unsigned char>(byte) * factor;
    byte = static_cast<char>(carry & 0xFFU);
    carry >>= 8U;
  }
  return carry;
}

/// Takes `count` hexadecimal digits from the front of `text`.
std::optional<std::uint32_t> take_hex(std::string_view& text, std::size_t count) {
  std::uint32_t number = 0;
  if (text.size() < count ||
      std::from_chars(text.data(), text.data() + count, number, 16).ptr != text.data() + count)
    return std::nullopt;
  text.remove_prefix(count);
  return number;
}

unsigned take_byte(std::string_view& text) {
  const auto byte = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  return byte;
}

}  // namespace

std::string hex_of_binary(std::string_view bytes) {
  std::string magnitude(bytes);
  const bool negative = !bytes.empty() && static_cast<unsigned char>(bytes.back()) >= 0x80;
  if (negative) {
    for (char& byte : magnitude) byte = static_cast<char>(~static_cast<unsigned char>(byte));
    multiply_add(magnitude, 1, 1);
  }
  return signed_hex(negative, std::move(magnitude));
}

std::optional<std::string> hex_of_decimal(std::string_view digits) {
  constexpr std::size_t most_digits = 4300;
  const bool negative = digits.starts_with('-');
  if (negative) digits.remove_prefix(1);
  if (digits.empty() || digits.size() > most_digits) return std::nullopt;
  std::string magnitude;
  for (const char digit : digits) {
    if (digit < '0' || digit > '9') return std::nullopt;
    const unsigned carry = multiply_add(magnitude, 10, static_cast<unsigned>(digit - '0'));
    if (carry != 0) magnitude += static_cast<char>(carry);
  }
  return signed_hex(negative, std::move(magnitude));
}

std::optional<std::string> unquoted(std::string_view literal) {
  if (literal.size() < 2 || literal.front() != literal.back() || (literal[0] != '\'' && literal[0] != '"'))
    return std::nullopt;
  constexpr std::string_view letters = "nrt\\'\"";
  constexpr std::string_view meanings = "\n\r\t\\'\"";
  std::string_view rest = literal.substr(1, literal.size() - 2);
  std::string text;
  while (!rest.empty()) {
    std::optional<std::uint32_t> byte = take_byte(rest);
    if (*byte == '\\') {
      if (rest.empty()) return std::nullopt;
      const auto letter = static_cast<char>(take_byte(rest));
      const std::size_t known = letters.find(letter);
      if (known == std::string_view::npos && letter != 'x') return std::nullopt;
      byte = letter == 'x' ? take_hex(rest, 2) : static_cast<unsigned char>(meanings[known]);
    }
    if (!byte) return std::nullopt;
    text += static_cast<char>(*byte);
  }
  return text;
}

std::optional<std::string> from_escaped_latin1(std::string_view line) {
  std::string text;
  while (!line.empty()) {
    std::optional<std::uint32_t> character = take_byte(line);
    if (*character == '\\' && (line.starts_with('u') || line.starts_with('U'))) {
      const std::size_t digits = take_byte(line) == 'u' ? 4 : 8;
      character = take_hex(line, digits);
    }
    if (!character || !append_character(text, *character)) return std::nullopt;
  }
  return text;
}

std::optional<std::string> latin1_of(std::string_view utf8) {
  std::string bytes;
  bytes.reserve(utf8.size());
  while (!utf8.empty()) {
    unsigned byte = take_byte(utf8);
    if (byte >= 0x80) {
      if ((byte != 0xC2 && byte != 0xC3) || utf8.empty()) return std::nullopt;
      const unsigned next = take_byte(utf8);
      if ((next & 0xC0U) != 0x80) return std::nullopt;
      byte = ((byte & 0x03U) << 6U) | (next & 0x3FU);
    }
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

bool append_character(std::string& utf8, std::uint32_t character) {
  if (character > 0x10FFFF) return false;
  if (character < 0x80) {
    utf8 += static_cast<char>(character);
    return true;
  }
  unsigned following = character < 0x800 ? 1 : 2;
  if (character >= 0x10000) following = 3;
  utf8 += static_cast<char>((0xFF80U >> following) | (character >> (6 * following)));
  while (following-- > 0) utf8 += static_cast<char>(0x80U | ((character >> (6 * following)) & 0x3FU));
  return true;
}

std::optional<std::string> stored_text(std::string_view utf8) {
  if (is_utf8(utf8)) return std::string(utf8);
  std::string text;
  while (!utf8.empty()) {
    if (const std::size_t length = utf8_length(utf8); length > 0) {
      text += utf8.substr(0, length);
      utf8.remove_prefix(length);
      continue;
    }
    // U+DC80 to U+DCFF stand for the bytes 0x80 to 0xFF.
    if (utf8.size() < 3 || take_byte(utf8) != 0xED) return std::nullopt;
    const unsigned middle = take_byte(utf8);
    if (middle != 0xB2 && middle != 0xB3) return std::nullopt;
    text += static_cast<char>(((middle & 0x03U) << 6U) | (take_byte(utf8) & 0x3FU));
  }
  return text;
}

}  // namespace modelkeep::pickle
