#pragma once

// What counts as a letter, a space or a capital changes from one version of Unicode to the next, and no two
// libraries quite agree on it. A model that asked the libraries on the machine where it runs could therefore
// give other answers than where it was trained. So a model carries what its source knew of each character,
// as tables.

#include <utf8proc.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/fields.h"

namespace modelkeep::text {

using CodePoint = std::int32_t;
inline constexpr CodePoint last_code_point = 0x10FFFF;

/// Reads the character that starts at `at` in valid UTF-8, and moves `at` past it.
[[nodiscard]] inline CodePoint next_character(std::string_view text, std::size_t& at) {
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data()) + at;
  CodePoint character = *bytes;
  at += character < 0x80 ? 1 : utf8proc_iterate(bytes, std::ssize(text) - at, &character);
  return character;
}

/// Gives a number for each code point. It is stored as runs: an i32 matrix in which each row holds a code
/// point, and the number for it and for all those up to the next row's.
class CharacterTable {
 public:
  /// Reads the field `name`, whose numbers must be from `least` to `most`.
  CharacterTable(Fields& fields, std::string_view name, std::int32_t least, std::int32_t most);

  [[nodiscard]] std::int32_t operator[](CodePoint character) const {
    if (character < listed_count) return listed_[character];
    return numbers_[std::ranges::upper_bound(firsts_, character) - firsts_.begin() - 1];
  }

  struct Run {
    CodePoint first;
    CodePoint last;
    std::int32_t number;
  };
  [[nodiscard]] std::size_t run_count() const { return firsts_.size(); }
  [[nodiscard]] Run run(std::size_t index) const {
    return {firsts_[index], index + 1 < run_count() ? firsts_[index + 1] - 1 : last_code_point,
            numbers_[index]};
  }

 private:
  /// The characters of one or two bytes, which include the Latin, Greek and Cyrillic alphabets, are looked
  /// up directly.
  static constexpr CodePoint listed_count = 0x800;

  std::vector<CodePoint> firsts_;
  std::vector<std::int32_t> numbers_;
  std::vector<std::int32_t> listed_;
};

}  // namespace modelkeep::text
