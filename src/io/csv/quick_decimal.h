#pragma once

// Nearly every cell of a large table is a plain decimal such as -12.5. This reads those eight digits at a
// time, with few branches that depend on the digits. It gives the nearest double, as std::from_chars does, or
// else declines, and the caller reads the cell in the general way.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace modelkeep::csv {
namespace decimal {

static_assert(std::endian::native == std::endian::little);
using Wide = unsigned __int128;

/// So many digits always fit in 64 bits.
inline constexpr std::size_t max_digits = 19;
inline constexpr std::uint64_t each_byte = 0x0101010101010101;

struct PowerOfTen {
  std::uint64_t value = 1;
  /// 1 / value, as `reciprocal` / 2^(63 + `scale`), rounded down. Its top bit is set.
  std::uint64_t reciprocal = std::uint64_t{1} << 63U;
  unsigned scale = 0;
};

inline constexpr auto powers = [] {
  std::array<PowerOfTen, max_digits + 1> table;
  for (std::size_t i = 1; i < table.size(); ++i) {
    const std::uint64_t value = table[i - 1].value * 10;
    const auto scale = static_cast<unsigned>(std::bit_width(value));
    table[i] = {value, static_cast<std::uint64_t>((Wide{1} << (63 + scale)) / value), scale};
  }
  return table;
}();

/// Eight characters, with each digit turned into its value.
inline std::uint64_t load(const char* text) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof word);
  return word ^ (each_byte * '0');
}

/// Sets the top bit of the first byte that is above 9, and perhaps of later ones.
inline std::uint64_t non_digits(std::uint64_t word) {
  return ((word + (each_byte * (0x80 - 10))) | word) & (each_byte * 0x80);
}

/// The number that the first `count` bytes spell, from none to eight. `stray` gets a bit if one is no digit.
[[gnu::always_inline]] inline std::uint64_t value_of(std::uint64_t word, std::size_t count,
                                                     std::uint64_t& stray) {
  // The other bytes drop out at the top, and leading zeros come in. One shift by 64 would be undefined.
  const std::size_t half_shift = 32 - (4 * count);
  word = word << half_shift << half_shift;
  stray |= non_digits(word);
  // Each step joins neighbours: digits into pairs, pairs into fours, and those into one.
  word = (word * ((10U << 8U) + 1) >> 8U) & 0x00ff00ff00ff00ffU;
  word = (word * ((100U << 16U) + 1) >> 16U) & 0x0000ffff0000ffffU;
  return word * ((std::uint64_t{10000} << 32U) + 1) >> 32U;
}

/// For a number below 2^53. The signed conversion is one instruction.
inline double exactly(std::uint64_t number) { return static_cast<double>(static_cast<std::int64_t>(number)); }

/// The bits of the double nearest to `digits` / `power`. The product with the reciprocal is short of the
/// truth by less than two in its last place, so it decides the rounding unless it lies at the halfway point.
[[gnu::always_inline]] inline bool divide(std::uint64_t digits, const PowerOfTen& power,
                                          std::uint64_t& bits) {
  const auto zeros = static_cast<unsigned>(std::countl_zero(digits));
  const auto product = static_cast<std::uint64_t>(Wide{digits << zeros} * power.reciprocal >> 64U);
  const auto spare_bits = 10 + static_cast<unsigned>(product >> 63U);
  const std::uint64_t half = std::uint64_t{1} << (spare_bits - 1);
  const std::uint64_t spare = product & ((2 * half) - 1);
  // The mantissa's leading one, and any carry from rounding, add to the exponent.
  const std::uint64_t exponent = 1022 + 53 + spare_bits - zeros - power.scale;
  bits = (exponent << 52U) + (product >> spare_bits) + (spare > half ? 1 : 0);
  return half - spare > 1;
}

}  // namespace decimal

/// Reads an optional minus, a few digits, and perhaps `mark` and more digits. Returns false for any
/// other cell, and for a few of these. It may read `cell_slack` bytes past the end of the cell.
[[gnu::always_inline]] inline bool quick_decimal(std::string_view cell, std::optional<char> mark,
                                                 double& value) {
  using namespace decimal;
  if (cell.empty()) return false;
  const std::uint64_t negative = cell.front() == '-' ? 1 : 0;
  cell.remove_prefix(negative);
  const std::uint64_t first = load(cell.data());
  const std::size_t before =
      std::min<std::size_t>(static_cast<std::size_t>(std::countr_zero(non_digits(first))) / 8, cell.size());
  if (before == 0) return false;
  std::uint64_t stray = 0;
  std::uint64_t bits = 0;
  if (before == cell.size()) {
    bits = std::bit_cast<std::uint64_t>(exactly(value_of(first, before, stray)));
  } else {
    const std::size_t count = cell.size() - 1;
    if (before == 8 || mark != cell[before] ||
        (count > max_digits && (count > max_digits + 1 || cell.front() != '0')))
      return false;
    // Every digit after the mark is taken from one place further on, which closes the gap.
    const char* const shifted = cell.data() + 1;
    const std::uint64_t after_mark = ~std::uint64_t{0} << (8 * before);
    const std::uint64_t joined = (first & ~after_mark) | (load(shifted) & after_mark);
    const PowerOfTen& scale = powers[count - before];
    if (count <= 8) {
      // Both sides are exact, so one division rounds correctly.
      bits = std::bit_cast<std::uint64_t>(exactly(value_of(joined, count, stray)) / exactly(scale.value));
    } else {
      // How many digits lie past the sixteenth, found without a branch.
      const std::size_t last = (count % 16) * (count / 16);
      const std::uint64_t digits =
          (value_of(joined, 8, stray) * powers[count - 8].value) +
          (value_of(load(shifted + 8), count - 8 - last, stray) * powers[last].value) +
          value_of(load(shifted + 16), last, stray);
      if (digits != 0 && !divide(digits, scale, bits)) return false;
    }
    if (stray != 0) return false;
  }
  value = std::bit_cast<double>(bits | (negative << 63U));
  return true;
}

}  // namespace modelkeep::csv
