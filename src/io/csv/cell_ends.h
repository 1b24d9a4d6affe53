#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace modelkeep::csv {

/// Finds what may end a cell, which is a separator, a CR or an LF, from left to right. Cells are too short
/// for a search to pay for its call, so this marks those of 64 bytes at a time in the bits of a word. It
/// copies the text as it goes.
class CellEnds {
 public:
  /// `copy` is made longer as needed, so that it has `slack` bytes after all that has been searched.
  CellEnds(std::string_view text, char separator, std::string& copy, std::size_t slack)
      : text_(text), separator_(separator), copy_(&copy), slack_(slack) {}

  /// The position of the next one, or npos if the text has no more.
  [[nodiscard, gnu::always_inline]] std::size_t next() {
    while (marks_ == 0) {
      if (searched_ >= text_.size()) return std::string_view::npos;
      marks_ = copy_and_mark(searched_);
      searched_ += step;
    }
    const auto offset = static_cast<std::size_t>(std::countr_zero(marks_));
    marks_ &= marks_ - 1;
    return searched_ - step + offset;
  }

 private:
  static_assert(std::endian::native == std::endian::little);
  static constexpr std::size_t step = 64;

  [[nodiscard, gnu::always_inline]] std::uint64_t copy_and_mark(std::size_t base) const {
    if (copy_->size() < base + step + slack_) copy_->resize(2 * (base + step + slack_));
    char* const bytes = copy_->data() + base;
    const std::size_t left = text_.size() - base;
    if (left >= step) {
      std::memcpy(bytes, text_.data() + base, step);
    } else {
      std::memcpy(bytes, text_.data() + base, left);
    }
    // The compiler turns a loop of this form into a few vector instructions.
    std::array<std::uint8_t, step> flags;
    for (std::size_t i = 0; i < step; ++i) {
      const auto is = [byte = bytes[i]](char wanted) { return byte == wanted ? 1U : 0U; };
      flags[i] = static_cast<std::uint8_t>(is(separator_) | is('\n') | is('\r'));
    }
    // Multiplying by this gathers the lowest bit of each byte into the top byte.
    constexpr std::uint64_t gather = 0x0102040810204080;
    std::uint64_t marks = 0;
#pragma GCC unroll 8
    for (std::size_t offset = 0; offset < step; offset += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, &flags[offset], sizeof word);
      marks |= (word * gather >> 56U) << offset;
    }
    return left >= step ? marks : marks & ((std::uint64_t{1} << left) - 1);
  }

  std::string_view text_;
  char separator_;
  std::string* copy_;
  std::size_t slack_;
  std::size_t searched_ = 0;
  /// Those of the last 64 bytes searched that have not been given yet.
  std::uint64_t marks_ = 0;
};

}  // namespace modelkeep::csv
