// Python pickles a date or a time as a few packed bytes: the year in two, then one each for the month, day,
// hour, minute and second, and the microsecond in three, all big-endian. They are stored as ISO 8601 text.

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>

#include "formats/pickle/python_types.h"

namespace modelkeep::pickle {
namespace {

constexpr std::size_t date_bytes = 4;
constexpr std::size_t time_bytes = 6;
/// Set in the month of a datetime, or the hour of a time, that comes second when clocks go back.
constexpr unsigned fold_bit = 0x80;

unsigned big_endian_number(std::string_view bytes) {
  unsigned number = 0;
  for (const char byte : bytes) number = (number << 8U) | static_cast<unsigned char>(byte);
  return number;
}

std::optional<std::string> date_text(std::string_view packed) {
  const unsigned year = big_endian_number(packed.substr(0, 2));
  const unsigned month = big_endian_number(packed.substr(2, 1)) & ~fold_bit;
  const unsigned day = big_endian_number(packed.substr(3, 1));
  if (year < 1 || year > 9999) return std::nullopt;
  if (!(std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) / std::chrono::day(day)).ok())
    return std::nullopt;
  return fmt::format("{:04}-{:02}-{:02}", year, month, day);
}

std::string fraction_text(std::int64_t microseconds) {
  return microseconds == 0 ? "" : fmt::format(".{:06}", microseconds);
}

std::optional<std::string> time_text(std::string_view packed) {
  const unsigned hour = big_endian_number(packed.substr(0, 1)) & ~fold_bit;
  const unsigned minute = big_endian_number(packed.substr(1, 1));
  const unsigned second = big_endian_number(packed.substr(2, 1));
  const unsigned microsecond = big_endian_number(packed.substr(3));
  if (hour > 23 || minute > 59 || second > 59 || microsecond > 999'999) return std::nullopt;
  return fmt::format("{:02}:{:02}:{:02}{}", hour, minute, second, fraction_text(microsecond));
}

/// Whether these are the days, seconds and microseconds of a timedelta, in the ranges that Python keeps.
bool is_duration(const Node& arguments) {
  const auto within = [&](std::size_t index, std::int64_t least, std::int64_t most) {
    const Node& part = arguments.at(index);
    return part.type == Type::integer && part.integer >= least && part.integer <= most;
  };
  return arguments.is_tuple_of(3) && within(0, -999'999'999, 999'999'999) && within(1, 0, 86'399) &&
         within(2, 0, 999'999);
}

/// Such as "+01:00", for a `datetime.timezone`. The offset of any other zone takes a table of its rules.
std::optional<std::string> offset_text(const Node& zone_arguments) {
  const Node* duration =
      zone_arguments.items.empty() ? nullptr : zone_arguments.at(0).arguments_of("datetime.timedelta");
  if (duration == nullptr || !is_duration(*duration) || std::abs(duration->at(0).integer) > 1)
    return std::nullopt;
  constexpr std::int64_t million = 1'000'000;
  const std::int64_t offset =
      (((duration->at(0).integer * 86'400) + duration->at(1).integer) * million) + duration->at(2).integer;
  const std::int64_t seconds = std::abs(offset) / million;
  std::string text = fmt::format("{}{:02}:{:02}", offset < 0 ? '-' : '+', seconds / 3600, seconds / 60 % 60);
  if (offset % (60 * million) == 0) return text;
  return text + fmt::format(":{:02}{}", seconds % 60, fraction_text(std::abs(offset) % million));
}

/// A date, a time or both, as `size` says.
std::optional<Value> moment_value(Translator& translator, const Call& call, const char* tag,
                                  std::size_t size) {
  const Nodes& arguments = call.arguments->items;
  if (arguments.empty() || arguments.size() > (size == date_bytes ? 1U : 2U)) return std::nullopt;
  const std::optional<std::string_view> packed = translator.bytes(*arguments[0]);
  if (!packed || packed->size() != size) return std::nullopt;
  const std::optional<std::string> date = size == time_bytes ? "" : date_text(*packed);
  const std::optional<std::string> time =
      size == date_bytes ? "" : time_text(packed->substr(size - time_bytes));
  const Node* zone = arguments.size() == 2 ? arguments[1]->arguments_of("datetime.timezone") : nullptr;
  std::optional<std::string> offset = zone == nullptr ? std::nullopt : offset_text(*zone);
  if (arguments.size() == 1) offset = "";
  if (!date || !time || !offset) return std::nullopt;

  const std::string iso = *date + (size == date_bytes + time_bytes ? "T" : "") + *time + *offset;
  Record details{{"iso", iso}};
  if ((big_endian_number(packed->substr(size == time_bytes ? 0 : 2, 1)) & fold_bit) != 0)
    details.set("fold", 1);
  if (zone != nullptr && zone->items.size() > 1 && zone->at(1).is_text())
    details.set("name", translator.text(zone->at(1)));
  return Tagged(tag, details.size() == 1 ? Value(iso) : Value(details));
}

}  // namespace

void know_dates(Translator& translator) {
  const auto know = [&](std::string name, const char* tag, std::size_t size) {
    translator.know_call(std::move(name), [=, &translator](const Call& call) {
      return moment_value(translator, call, tag, size);
    });
  };
  know("datetime.date", "python.date", date_bytes);
  know("datetime.time", "python.time", time_bytes);
  know("datetime.datetime", "python.datetime", date_bytes + time_bytes);
  translator.know_name("datetime.timezone");
  translator.know_call("datetime.timedelta", [&](const Call& call) -> std::optional<Value> {
    if (!is_duration(*call.arguments)) return std::nullopt;
    return Tagged("python.timedelta", translator.list(call.arguments->items));
  });
}

}  // namespace modelkeep::pickle
