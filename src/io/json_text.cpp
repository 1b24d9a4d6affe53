#include "io/json_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "core/text.h"
#include "io/hex.h"

namespace modelkeep {
namespace {

using Digits = std::array<char, 32>;

template <class Number>
std::string_view shortest(Number number, Digits& digits) {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
}

/// `character` is one to three bytes of UTF-8.
unsigned code_point(std::string_view character) {
  unsigned code =
      static_cast<std::uint8_t>(character[0]) & (character.size() == 1 ? 0x7FU : 0x7FU >> character.size());
  for (const char byte : character.substr(1)) code = (code << 6U) | (static_cast<std::uint8_t>(byte) & 0x3FU);
  return code;
}

}  // namespace

void append_json_string(std::string& out, std::string_view text) {
  out += '"';
  std::size_t copied = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool control = static_cast<std::uint8_t>(text[i]) < ' ';
    if (!control && text[i] != '"' && text[i] != '\\') continue;
    out.append(text, copied, i - copied);
    out += '\\';
    if (control) out += "u00" + to_hex(text.substr(i, 1));
    copied = control ? i + 1 : i;
  }
  out.append(text, copied);
  out += '"';
}

std::string printable_json_string(std::string_view text) {
  std::string escaped;
  append_json_string(escaped, is_utf8(text) ? std::string(text) : printable(text));
  return printable_json(std::move(escaped));
}

std::string printable_json(std::string json) {
  // Every character that needs an escape starts with one of these bytes.
  if (json.find_first_of("\x7f\xc2\xe2") == std::string::npos) return json;
  std::string safe;
  for (std::string_view rest = json; !rest.empty();) {
    const std::string_view character = rest.substr(0, std::max<std::size_t>(utf8_length(rest), 1));
    const bool ends_line = character == "\u2028" || character == "\u2029";
    safe += printable(character) == character && !ends_line ? std::string(character)
                                                            : fmt::format("\\u{:04x}", code_point(character));
    rest.remove_prefix(character.size());
  }
  return safe;
}

void append_json_number(std::string& out, double number) {
  Digits digits;
  const std::string_view text = shortest(number, digits);
  out += text;
  if (text.find_first_of(".e") == std::string_view::npos) out += ".0";
}

void append_json_integer(std::string& out, std::uint64_t number) {
  Digits digits;
  out += shortest(number, digits);
}

}  // namespace modelkeep
