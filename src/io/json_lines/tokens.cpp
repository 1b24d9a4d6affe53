#include "io/json_lines/tokens.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

#include "core/parse_number.h"

namespace modelkeep::jsonl {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == '\r'; }

bool is_mark(char letter) {
  return letter == ',' || letter == ':' || letter == '{' || letter == '}' || letter == '[' || letter == ']';
}

/// Steps through the strings, marks and bare words of a line, and knows which member each belongs to.
class Tokens {
 public:
  explicit Tokens(std::string_view line) : line_(line) {}

  /// Empty at the end.
  std::string_view next() {
    while (end_ < line_.size() && is_blank(line_[end_])) ++end_;
    if (end_ == line_.size()) return {};
    const std::size_t begin = end_++;
    const char first = line_[begin];
    if (first == '{' || first == '[') ++depth_;
    if (first == '}' || first == ']') --depth_;
    if (first == ',' && depth_ == 1) ++member_;
    if (first == '"') {
      while (end_ < line_.size() && line_[end_] != '"') end_ += line_[end_] == '\\' ? 2 : 1;
      end_ = std::min(end_ + 1, line_.size());
    } else if (!is_mark(first)) {
      while (end_ < line_.size() && !is_mark(line_[end_]) && !is_blank(line_[end_])) ++end_;
    }
    return line_.substr(begin, end_ - begin);
  }

  /// How many brackets are open after the latest token.
  [[nodiscard]] std::ptrdiff_t depth() const { return depth_; }
  [[nodiscard]] std::size_t member() const { return member_; }

 private:
  std::string_view line_;
  std::size_t end_ = 0;
  std::ptrdiff_t depth_ = 0;
  std::size_t member_ = 0;
};

/// Whether a word is spelled as a JSON number, and has enough digits that it might not fit.
bool is_long_number(std::string_view word) {
  const auto take = [&](std::string_view letters) {
    const bool found = !word.empty() && letters.find(word.front()) != std::string_view::npos;
    word.remove_prefix(found ? 1 : 0);
    return found;
  };
  const auto take_digits = [&] {
    std::size_t count = 0;
    while (count < word.size() && word[count] >= '0' && word[count] <= '9') ++count;
    word.remove_prefix(count);
    return count;
  };
  take("-");
  const bool starts_with_zero = word.starts_with('0');
  const std::size_t digits = take_digits();
  if (digits == 0 || (starts_with_zero && digits > 1) || (take(".") && take_digits() == 0)) return false;
  if (!take("eE")) return word.empty() && digits > std::numeric_limits<std::int64_t>::digits10;
  take("+-");
  return take_digits() > 0 && word.empty();
}

std::optional<double> odd_number(std::string_view word, FunctionRef<bool(std::string_view)> is_readable) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  if (word == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (word == "Infinity") return endless;
  if (word == "-Infinity") return -endless;
  if (!is_long_number(word) || is_readable(word)) return std::nullopt;
  // simdjson reads a number that is too small as 0, so one that is out of range here is too large.
  return whole_text_as<double>(word).value_or(word.starts_with('-') ? -endless : endless);
}

}  // namespace

std::string without_odd_numbers(std::string_view line, FunctionRef<bool(std::string_view)> is_readable,
                                std::vector<OddNumber>& found) {
  std::string plain;
  const char* copied = line.data();
  Tokens tokens(line);
  for (std::string_view token = tokens.next(); !token.empty(); token = tokens.next()) {
    if (token.front() == '"' || is_mark(token.front())) continue;
    const std::optional<double> value = odd_number(token, is_readable);
    if (!value) continue;
    if (tokens.depth() == 1) found.push_back({tokens.member(), *value});
    plain.append(copied, token.data()).append("null");
    copied = token.data() + token.size();
  }
  plain.append(copied, line.data() + line.size());
  return plain;
}

std::string spelling_of_member(std::string_view line, std::size_t member) {
  Tokens tokens(line);
  std::string_view token = tokens.next();
  while (!token.empty() && (token != ":" || tokens.member() != member)) token = tokens.next();
  std::string spelling;
  for (token = tokens.next(); tokens.depth() > 0 && tokens.member() == member && !token.empty();
       token = tokens.next()) {
    spelling += token == "NaN"         ? "null"
                : token == "Infinity"  ? "1e999"
                : token == "-Infinity" ? "-1e999"
                                       : token;
  }
  return spelling;
}

}  // namespace modelkeep::jsonl
