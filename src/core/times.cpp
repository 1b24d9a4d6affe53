#include "core/times.h"

#include <array>
#include <chrono>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// 64 bits would hold only 292 years.
using Nanoseconds = __int128_t;

constexpr std::int64_t one_second = 1'000'000'000;
constexpr std::int64_t one_minute = 60 * one_second;
constexpr std::int64_t one_hour = 60 * one_minute;
constexpr std::int64_t one_day = 24 * one_hour;

/// Reads the parts of a time from left to right. It notes a wrong part and goes on, so that the caller has to
/// ask only once, at the end.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool has_read_all() const { return is_right_ && rest_.empty(); }

  Nanoseconds date() {
    namespace chrono = std::chrono;
    const chrono::year year(static_cast<int>(digits(4, 4)));
    const chrono::month month(static_cast<unsigned>(two_digits_after("-", 12)));
    const chrono::year_month_day day{year, month,
                                     chrono::day(static_cast<unsigned>(two_digits_after("-", 31)))};
    expect(day.ok());
    if (!is_right_) return 0;
    const Nanoseconds midnight = Nanoseconds{chrono::sys_days(day).time_since_epoch().count()} * one_day;
    if (!skip("T") && !skip(" ")) return midnight;
    const Nanoseconds time = clock(digits(2, 2), /*needs_seconds=*/false);
    expect(time < one_day);
    return midnight + time - zone();
  }

  /// With days, a minus sign belongs to the days alone: "-1 day, 23:00:00" is minus one hour.
  Nanoseconds duration() {
    const int sign = skip("-") ? -1 : 1;
    const std::int64_t first = digits(1, 9);
    if (!skip(" days") && !skip(" day")) return sign * clock(first, /*needs_seconds=*/true);
    const Nanoseconds days = Nanoseconds{first} * sign * one_day;
    if (!skip(", ") && !skip(" +") && !skip(" ")) return days;
    return days + clock(digits(1, 2), /*needs_seconds=*/true);
  }

 private:
  void expect(bool holds) { is_right_ = is_right_ && holds; }

  bool skip(std::string_view word) {
    const bool is_next = rest_.starts_with(word);
    if (is_next) rest_.remove_prefix(word.size());
    return is_next;
  }

  std::int64_t digits(std::size_t least, std::size_t most) {
    std::int64_t number = 0;
    std::size_t count = 0;
    for (; count < most && !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9';
         ++count, rest_.remove_prefix(1))
      number = (10 * number) + (rest_[0] - '0');
    expect(count >= least);
    return number;
  }

  std::int64_t two_digits_after(std::string_view mark, std::int64_t most) {
    expect(skip(mark));
    const std::int64_t number = digits(2, 2);
    expect(number <= most);
    return number;
  }

  /// What follows the hours.
  Nanoseconds clock(std::int64_t hours, bool needs_seconds) {
    Nanoseconds time = (Nanoseconds{hours} * one_hour) + Nanoseconds{two_digits_after(":", 59) * one_minute};
    if (!needs_seconds && !rest_.starts_with(':')) return time;
    time += Nanoseconds{two_digits_after(":", 59) * one_second};
    if (!skip(".")) return time;
    const std::size_t before = rest_.size();
    std::int64_t fraction = digits(1, 9);
    for (std::size_t places = before - rest_.size(); places < 9; ++places) fraction *= 10;
    return time + fraction;
  }

  /// How far a time is ahead of UTC: "Z", "+01", "+0100" or "+01:00".
  std::int64_t zone() {
    if (rest_.empty() || skip("Z")) return 0;
    const bool is_behind = skip("-");
    expect(is_behind || skip("+"));
    std::int64_t offset = two_digits_after("", 23) * one_hour;
    if (!rest_.empty()) offset += two_digits_after(rest_.starts_with(':') ? ":" : "", 59) * one_minute;
    return is_behind ? -offset : offset;
  }

  std::string_view rest_;
  bool is_right_ = true;
};

std::string_view sort_of(TimeUnit unit) { return unit.is_duration ? "a duration" : "a date"; }

}  // namespace

std::optional<TimeUnit> time_unit_named(std::string_view name) {
  constexpr std::array<std::pair<std::string_view, std::int64_t>, 7> units = {{{"[D]", one_day},
                                                                               {"[h]", one_hour},
                                                                               {"[m]", one_minute},
                                                                               {"[s]", one_second},
                                                                               {"[ms]", 1'000'000},
                                                                               {"[us]", 1000},
                                                                               {"[ns]", 1}}};
  for (const auto& [suffix, nanoseconds] : units) {
    if (!name.ends_with(suffix)) continue;
    name.remove_suffix(suffix.size());
    if (name == "datetime64" || name == "timedelta64") return TimeUnit{name == "timedelta64", nanoseconds};
    break;
  }
  return std::nullopt;
}

double TimeInput::of_missing() const {
  if (!missing) throw InvalidInput(expected_found(sort_of(unit), "a missing value"));
  return *missing;
}

double TimeInput::of_count(double count, TimeUnit given) const {
  if (std::isnan(count)) return of_missing();
  if (given.is_duration != unit.is_duration)
    throw InvalidInput(expected_found(sort_of(unit), sort_of(given)));
  // Each unit is a whole number of every smaller one, so the result is rounded only once.
  const bool is_larger = given.nanoseconds >= unit.nanoseconds;
  const std::int64_t ratio =
      is_larger ? given.nanoseconds / unit.nanoseconds : unit.nanoseconds / given.nanoseconds;
  return is_larger ? count * static_cast<double>(ratio) : count / static_cast<double>(ratio);
}

double TimeInput::of_text(std::string_view text) const {
  if (text == "NaT") return of_missing();
  TimeScanner scanner(text);
  const Nanoseconds time = unit.is_duration ? scanner.duration() : scanner.date();
  if (!scanner.has_read_all()) {
    throw InvalidInput(expected_found(unit.is_duration ? "a duration such as 2 days 06:00:00"
                                                       : "a date such as 2024-03-01 or 2024-03-01 12:30:00",
                                      in_quotes(text)));
  }
  const Nanoseconds whole_units = time / unit.nanoseconds;
  return static_cast<double>(whole_units) +
         (static_cast<double>(time % unit.nanoseconds) / static_cast<double>(unit.nanoseconds));
}

}  // namespace modelkeep
