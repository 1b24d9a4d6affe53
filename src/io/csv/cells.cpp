#include "io/csv/cells.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <limits>
#include <string>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view digits = "0123456789";

bool is_missing_number(std::string_view cell) {
  constexpr std::array spellings = {"na"sv, "n/a"sv, "#n/a"sv, "nan"sv, "-nan"sv, "null"sv, "none"sv};
  return is_missing_text(cell) || std::ranges::count(spellings, ascii_lower(cell)) > 0;
}

std::optional<double> plain_number(std::string_view text) {
  double value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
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

struct Reading {
  double value;
  /// Whether the other mark stood between its thousands.
  bool grouped;
};

std::optional<Reading> read_with(char mark, std::string_view text) {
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
  return value ? std::optional(Reading{*value, grouped}) : std::nullopt;
}

std::optional<double> truth_value(std::string_view cell) {
  const std::string lower = ascii_lower(cell);
  if (lower == "true") return 1;
  if (lower == "false") return 0;
  return std::nullopt;
}

std::string_view mark_name(char mark) { return mark == '.' ? "point" : "comma"; }

}  // namespace

bool is_missing_text(std::string_view cell) {
  constexpr std::array spellings = {""sv,       "NA"sv,      "NaN"sv,      "nan"sv,     "null"sv,
                                    "NULL"sv,   "N/A"sv,     "n/a"sv,      "None"sv,    "<NA>"sv,
                                    "#N/A"sv,   "#NA"sv,     "#N/A N/A"sv, "-NaN"sv,    "-nan"sv,
                                    "1.#IND"sv, "-1.#IND"sv, "1.#QNAN"sv,  "-1.#QNAN"sv};
  return std::ranges::find(spellings, cell) != spellings.end();
}

CellType type_of(std::string_view cell) {
  if (is_missing_number(cell)) return CellType::missing;
  return plain_number(cell) || read_with('.', cell) || read_with(',', cell) || truth_value(cell)
             ? CellType::number
             : CellType::text;
}

NumberReader::NumberReader(std::optional<char> decimal_mark, char separator)
    : mark_(decimal_mark), groups_thousands_(decimal_mark.has_value()), point_is_likely_(separator != ';') {}

void NumberReader::observe(std::string_view cell) {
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

double NumberReader::read(std::string_view cell) {
  if (mark_ == '.' || cell.find('.') == std::string_view::npos) {
    if (const auto value = plain_number(cell)) return *value;
  }
  if (is_missing_number(cell)) return std::numeric_limits<double>::quiet_NaN();
  if (const auto value = truth_value(cell)) return *value;
  if (type_of(cell) == CellType::text) throw InvalidInput(expected_found("a number", in_quotes(cell)));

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
    throw InvalidInput(in_quotes(cell) +
                       " could have decimals or thousands; give the decimal mark with --decimal");
  }
  return reading->value;
}

}  // namespace modelkeep::csv
