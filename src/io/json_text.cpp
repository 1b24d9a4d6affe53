#include "io/json_text.h"

#include <array>
#include <charconv>

#include "io/checksum.h"

namespace modelkeep {
namespace {

using Digits = std::array<char, 32>;

template <class Number>
std::string_view shortest(Number number, Digits& digits) {
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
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
