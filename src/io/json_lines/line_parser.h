#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/json_lines/line_input.h"

namespace modelkeep::jsonl {

/// `real` includes the integers that do not fit in 64 bits.
enum class Sort : std::uint8_t { null, boolean, integer, negative_integer, real, text, array, object };

/// A member of a line's object, or an item of its array, which has no key.
struct Member {
  std::string_view key = {};
  Sort sort = Sort::null;
  /// NaN for null, and 0 or 1 for a boolean.
  double number = 0;
  /// The exact value of an integer or a boolean, without its sign.
  std::uint64_t magnitude = 0;
  std::string_view text = {};
};

/// The decimal digits of an integer, or 0 or 1 for a boolean.
[[nodiscard]] std::string digits_of(const Member& member);

[[nodiscard]] bool is_blank(const Line& line);

/// Parses one line after another. What it gives is valid until the next line.
class LineParser {
 public:
  LineParser();
  LineParser(LineParser&&) noexcept;
  LineParser& operator=(LineParser&&) noexcept;
  ~LineParser();

  /// Throws InvalidInput unless the line is one JSON object or array.
  void parse(const Line& line);

  [[nodiscard]] bool is_array() const { return text_.starts_with('['); }
  [[nodiscard]] std::span<const Member> members() const { return members_; }
  /// The value of an object's member as JSON, with every digit that the line gives it.
  [[nodiscard]] std::string json_of(std::size_t member) const;

 private:
  struct Simdjson;
  std::unique_ptr<Simdjson> simdjson_;
  std::string_view text_;
  std::vector<Member> members_;
};

}  // namespace modelkeep::jsonl
