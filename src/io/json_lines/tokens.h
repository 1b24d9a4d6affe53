#pragma once

// simdjson keeps no record of how a value was spelled, and refuses a few numbers that Python reads and
// writes: NaN, Infinity, integers past 64 bits and reals past a double. These functions go over a line's
// tokens for those two cases alone. They check nothing, since simdjson validates whatever they give.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"

namespace modelkeep::jsonl {

constexpr std::string_view json_blanks = " \t\r\n";

/// A number that simdjson refuses, as the value of a line's `member`th member, counted from 0.
struct OddNumber {
  std::size_t member;
  double value;
};

/// The line with null in place of each such number. Those that are not nested are added to `found`.
/// `is_readable` says whether simdjson takes a number that is spelled as JSON allows.
[[nodiscard]] std::string without_odd_numbers(std::string_view line,
                                              FunctionRef<bool(std::string_view)> is_readable,
                                              std::vector<OddNumber>& found);

/// The value of an object's member as the line spells it, but without blanks, and with null for NaN and 1e999
/// for Infinity.
[[nodiscard]] std::string spelling_of_member(std::string_view line, std::size_t member);

}  // namespace modelkeep::jsonl
