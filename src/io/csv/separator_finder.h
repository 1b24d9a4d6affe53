#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace modelkeep::csv {

/// Finds the separators of a line from left to right. Cells are too short for a search to pay for its call,
/// so this marks those of 64 bytes at a time in the bits of a word.
class SeparatorFinder {
 public:
  /// Seven bytes after the end of `line` may be read.
  SeparatorFinder(std::string_view line, char separator)
      : line_(line), pattern_(ones * static_cast<unsigned char>(separator)), marks_(marks_at(0)) {}

  /// The first separator at or after `start`, or else the line's size. `start` may not go back.
  [[nodiscard, gnu::always_inline]] std::size_t find(std::size_t start) {
    std::uint64_t left = start - base_ < 64 ? marks_ >> (start - base_) : 0;
    while (left == 0) {
      base_ = start = std::max(start, base_ + 64);
      if (start >= line_.size()) return line_.size();
      left = marks_ = marks_at(base_);
    }
    return std::min(start + static_cast<std::size_t>(std::countr_zero(left)), line_.size());
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  static constexpr std::uint64_t ones = 0x0101010101010101;

  [[nodiscard]] std::uint64_t marks_at(std::size_t base) const {
    constexpr std::uint64_t low_bits = ones * 0x7f;
    // Multiplying by this gathers the top bit of each byte into the top byte.
    constexpr std::uint64_t gather = 0x0002040810204081;
    std::uint64_t marks = 0;
    for (std::size_t offset = 0; offset < std::min<std::size_t>(line_.size() - base, 64); offset += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, line_.data() + base + offset, sizeof word);
      word ^= pattern_;
      const std::uint64_t zero_bytes = ~(((word & low_bits) + low_bits) | word | low_bits);
      marks |= (zero_bytes * gather >> 56U) << offset;
    }
    return marks;
  }

  std::string_view line_;
  std::uint64_t pattern_;
  std::size_t base_ = 0;
  std::uint64_t marks_;
};

}  // namespace modelkeep::csv
