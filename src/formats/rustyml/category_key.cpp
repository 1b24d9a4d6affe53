#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include "formats/rustyml/tree_wires.h"

namespace modelkeep::rustyml {

std::string category_key(double value) {
  const std::string sign = std::signbit(value) ? "-" : "";
  if (std::isnan(value)) return "NaN";
  if (std::isinf(value)) return sign + "inf";

  // The fixed format would print 1e23 with all its exact digits, where Rust pads the shortest ones with
  // zeros.
  std::array<char, 32> buffer{};
  char* end = std::to_chars(buffer.begin(), buffer.end(), std::abs(value), std::chars_format::scientific).ptr;
  const std::string scientific(buffer.data(), end);
  const std::size_t mark = scientific.find('e');
  std::string digits = scientific.substr(0, mark);
  std::erase(digits, '.');
  const int before_point = std::stoi(scientific.substr(mark + 1)) + 1;

  if (before_point <= 0)
    return sign + "0." + std::string(static_cast<std::size_t>(-before_point), '0') + digits;
  const auto point = static_cast<std::size_t>(before_point);
  if (point >= digits.size()) return sign + digits + std::string(point - digits.size(), '0');
  return sign + digits.insert(point, ".");
}

std::optional<double> parse_category_key(std::string_view key) {
  double value = 0;
  std::from_chars(key.data(), key.data() + key.size(), value);
  return !std::isnan(value) && category_key(value) == key ? std::optional(value) : std::nullopt;
}

}  // namespace modelkeep::rustyml
