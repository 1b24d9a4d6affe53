#include "io/csv/cells.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <string>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view digits = "0123456789";

/// Whether a number that is out of a double's range is too near 0, rather than too large.
bool is_underflow(std::string_view text) {
  const std::string_view mantissa = text.substr(0, text.find_first_of("eE"));
  const auto point = static_cast<double>(std::min(mantissa.find('.'), mantissa.size()));
  const auto first_digit = static_cast<double>(mantissa.find_first_of("123456789"));
  std::string_view exponent = text.substr(std::min(mantissa.size() + 1, text.size()));
  if (exponent.starts_with('+')) exponent.remove_prefix(1);
  double power = 0;
  std::from_chars(exponent.data(), exponent.data() + exponent.size(), power);
  return point - first_digit + power < 0;
}

/// A number as C writes it. One that is too near 0 for a double is 0.
std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (stop != end) return std::nullopt;
  if (error == std::errc::result_out_of_range && is_underflow(text))
    return text.starts_with('-') ? -0.0 : 0.0;
  return error == std::errc() ? std::optional(value) : std::nullopt;
}

bool consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view run = text.substr(0, text.find_first_not_of(digits));
  text.remove_prefix(run.size());
  return run;
}

struct SpelledNumber {
  double value;
  /// Whether its thousands were set apart by the other of the two decimal marks.
  bool grouped;
};

/// Reads a number whose decimal mark is `mark`, and whose thousands may be set apart by the other mark, a
/// space or an apostrophe.
std::optional<SpelledNumber> read_with(char mark, std::string_view text) {
  std::string plain = consume(text, "-") || consume(text, "\u2212") ? "-" : "";
  if (plain.empty()) consume(text, "+");
  const std::string_view leading = take_digits(text);
  plain += leading;

  const std::string_view other_mark = mark == '.' ? "," : ".";
  bool grouped = false;
  if (!leading.empty() && leading.size() <= 3 && leading.front() != '0') {
    for (const std::string_view gap : {other_mark, " "sv, "'"sv, "\u2019"sv, "\u00a0"sv, "\u202f"sv}) {
      if (!text.starts_with(gap)) continue;
      while (consume(text, gap)) {
        const std::string_view group = take_digits(text);
        if (group.size() != 3) return std::nullopt;
        plain += group;
      }
      grouped = gap == other_mark;
      break;
    }
  }
  if (text.starts_with('-') || text.find(other_mark) != std::string_view::npos) return std::nullopt;
  if (consume(text, {&mark, 1})) plain += '.';
  const auto value = plain_number(plain.append(text));
  return value ? std::optional(SpelledNumber{*value, grouped}) : std::nullopt;
}

std::optional<double> truth_value(std::string_view cell) {
  if (cell.size() > 5) return std::nullopt;
  const std::string lower = ascii_lower(cell);
  if (lower == "true") return 1;
  if (lower == "false") return 0;
  return std::nullopt;
}

std::string_view mark_name(char mark) { return mark == '.' ? "point" : "comma"; }

}  // namespace

bool MissingSpellings::in_text(std::string_view cell) const {
  static constexpr std::array usual = {"NA"sv,      "NaN"sv,      "nan"sv,      "null"sv, "NULL"sv,
                                       "N/A"sv,     "n/a"sv,      "None"sv,     "<NA>"sv, "#N/A"sv,
                                       "#NA"sv,     "#N/A N/A"sv, "-NaN"sv,     "-nan"sv, "1.#IND"sv,
                                       "-1.#IND"sv, "1.#QNAN"sv,  "-1.#QNAN"sv, "\\N"sv};
  if (cell.empty()) return true;
  if (chosen_) return std::ranges::find(*chosen_, cell) != chosen_->end();
  static constexpr auto starts_one = [] {
    std::array<bool, 256> starts{};
    for (const std::string_view spelling : usual) starts[static_cast<unsigned char>(spelling.front())] = true;
    return starts;
  }();
  return starts_one[static_cast<unsigned char>(cell.front())] &&
         std::ranges::find(usual, cell) != usual.end();
}

bool MissingSpellings::among_numbers(std::string_view cell) const {
  constexpr std::array any_case = {"na"sv, "n/a"sv, "#n/a"sv, "nan"sv, "-nan"sv, "null"sv, "none"sv};
  return in_text(cell) ||
         (!chosen_ && cell.size() <= 4 && std::ranges::count(any_case, ascii_lower(cell)) > 0);
}

bool is_number(std::string_view cell) {
  if (const auto value = plain_number(cell)) return !std::isnan(*value);
  return read_with('.', cell) || read_with(',', cell) || truth_value(cell);
}

CellType type_of(std::string_view cell, const MissingSpellings& missing) {
  if (missing.among_numbers(cell)) return CellType::missing;
  return is_number(cell) ? CellType::number : CellType::text;
}

NumberReader::NumberReader(std::optional<char> decimal_mark, char separator, MissingSpellings missing)
    : missing_(std::move(missing)),
      mark_(decimal_mark),
      groups_thousands_(decimal_mark.has_value()),
      point_is_likely_(separator != ';') {}

void NumberReader::observe(std::string_view cell) {
  if (missing_.in_text(cell)) return;
  const auto with_point = read_with('.', cell);
  const auto with_comma = read_with(',', cell);
  if (with_point.has_value() == with_comma.has_value()) return;
  const char mark = with_point ? '.' : ',';
  if (!mark_) mark_ = mark;
  if (mark_ == mark && (with_point ? with_point->grouped : with_comma->grouped)) groups_thousands_ = true;
}

void NumberReader::observe_unread(std::string_view cell) {
  if (!mark_ && cell.find(',') != std::string_view::npos && !read_with('.', cell)) observe(cell);
}

double NumberReader::read_any_form(std::string_view cell) {
  if (mark_ == '.' || cell.find('.') == std::string_view::npos) {
    if (const auto value = plain_number(cell)) return *value;
  }
  if (missing_.among_numbers(cell)) return std::numeric_limits<double>::quiet_NaN();
  if (is_truth_letter(cell)) return cell == "t" ? 1 : 0;
  if (const auto value = truth_value(cell)) return *value;
  if (!is_number(cell)) throw InvalidInput(expected_found("a number", in_quotes(cell)));

  observe(cell);
  if (!mark_ && point_is_likely_ && cell.find('.') != std::string_view::npos) mark_ = '.';
  const auto reading = read_with(mark_.value_or('.'), cell);
  if (!reading) {
    throw InvalidInput(expected_found(fmt::format("a number with a decimal {}, as in the rest of the table",
                                                  mark_name(mark_.value_or('.'))),
                                      in_quotes(cell)));
  }
  const bool undecided = !mark_ && cell.find_first_of(".,") != std::string_view::npos;
  if (undecided || (reading->grouped && !groups_thousands_)) {
    throw AmbiguousNumber(
        in_quotes(cell) +
        " could have decimals or thousands; give the decimal mark with --decimal (in C++, the "
        "option `decimal_mark`)");
  }
  return reading->value;
}

}  // namespace modelkeep::csv
