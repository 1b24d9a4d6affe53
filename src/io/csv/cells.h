#pragma once

// What the text of a single cell means: a number, a missing value, or just text.

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "io/csv/quick_decimal.h"
#include "modelkeep/error.h"

namespace modelkeep::csv {

/// The spellings of a missing value. An empty cell is always one.
class MissingSpellings {
 public:
  /// Without `chosen` ones, they are those that pandas reads as missing, and the \N of databases.
  explicit MissingSpellings(std::optional<std::vector<std::string>> chosen = {})
      : chosen_(std::move(chosen)) {}

  [[nodiscard]] bool are_chosen() const { return chosen_.has_value(); }
  [[nodiscard]] bool in_text(std::string_view cell) const;
  /// Among numbers, where "na" cannot be a word, the usual spellings may also be in any letter case.
  [[nodiscard]] bool among_numbers(std::string_view cell) const;

 private:
  std::optional<std::vector<std::string>> chosen_;
};

enum class CellType : std::uint8_t { missing, number, text };

/// Whether a cell is a number under either decimal mark, or is "true" or "false".
[[nodiscard]] bool is_number(std::string_view cell);
/// PostgreSQL writes booleans as t and f. They are read as such in a column of numbers, but `type_of` calls
/// them text, since they are also common headings and categories.
[[nodiscard]] inline bool is_truth_letter(std::string_view cell) { return cell == "t" || cell == "f"; }
[[nodiscard]] CellType type_of(std::string_view cell, const MissingSpellings& missing = MissingSpellings());

/// A number such as "1,234", which a later cell of the sample could still explain.
class AmbiguousNumber : public InvalidInput {
 public:
  using InvalidInput::InvalidInput;
};

/// Reads the numbers of one table, which all use the same decimal mark.
class NumberReader {
 public:
  NumberReader(std::optional<char> decimal_mark, char separator, MissingSpellings missing);

  /// Learns the decimal mark from a cell that shows it, so that an earlier cell like "1,234" can be read.
  void observe(std::string_view cell);
  /// The same for a cell in a column that will not be read; call it after `observe`. Only a comma counts
  /// here, since a point could be part of a date or a version.
  void observe_unread(std::string_view cell);
  /// `cell` is one of a Row's. NaN for a missing value. Throws InvalidInput for text, and AmbiguousNumber.
  [[nodiscard, gnu::always_inline]] double read(std::string_view cell) {
    // A chosen spelling may be a number, such as -999.
    if (missing_.are_chosen() && missing_.in_text(cell)) return std::numeric_limits<double>::quiet_NaN();
    double value = 0;
    return quick_decimal(cell, mark_, value) ? value : read_any_form(cell);
  }
  /// How many facts about the table's numbers it knows. While this stays the same, so does its reading.
  [[nodiscard]] int lessons() const { return (mark_ ? 1 : 0) + (groups_thousands_ ? 1 : 0); }

 private:
  double read_any_form(std::string_view cell);

  MissingSpellings missing_;
  std::optional<char> mark_;
  bool groups_thousands_;
  /// False in a table with semicolons, which are the sign of a locale in which "1.234" may be 1234.
  bool point_is_likely_;
};

}  // namespace modelkeep::csv
