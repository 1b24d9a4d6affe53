#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace modelkeep::csv {

/// Empty, or one of the spellings that pandas reads as a missing value.
[[nodiscard]] bool is_missing_text(std::string_view cell);

enum class CellType : std::uint8_t { missing, number, text };

/// A number is one under either decimal mark.
[[nodiscard]] CellType type_of(std::string_view cell);

/// Reads the numbers of one table, which all use the same decimal mark.
class NumberReader {
 public:
  NumberReader(std::optional<char> decimal_mark, char separator);

  /// Learns from a cell, so that one like "1,234" that comes before it can be read.
  void observe(std::string_view cell);
  /// Learns from a cell that will not be read, after those that will. A point there could be in a date or a
  /// version, so only a comma counts.
  void observe_unread(std::string_view cell);
  /// NaN for a missing value. Throws InvalidInput for text, and for a number that could be read two ways.
  [[nodiscard]] double read(std::string_view cell);

 private:
  std::optional<char> mark_;
  bool groups_thousands_;
  /// Semicolons are the sign of a locale in which "1.234" may be a thousand and more.
  bool point_is_likely_;
};

}  // namespace modelkeep::csv
