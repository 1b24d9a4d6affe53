#pragma once

// A model takes a date or a duration as a plain number: how many days, seconds or smaller units it is from
// the start of 1970, or how many it lasts. Each reader has its own way of holding times, and they all come
// here to be counted in the unit that the model was fitted with.

#include <cstdint>
#include <optional>
#include <string_view>

namespace modelkeep {

struct TimeUnit {
  bool is_duration = false;
  std::int64_t nanoseconds = 1;
};

/// The unit that NumPy calls so, such as "datetime64[us]" or "timedelta64[D]". Empty for any other text.
[[nodiscard]] std::optional<TimeUnit> time_unit_named(std::string_view name);

/// What a model knows of an input that was a date or a duration in training. The functions give the number
/// that the model takes, and throw InvalidInput for what it cannot take.
struct TimeInput {
  TimeUnit unit;
  /// The number for a missing cell, if the model has one.
  std::optional<double> missing = {};

  [[nodiscard]] double of_missing() const;
  /// A count of another unit. NaN is a missing cell.
  [[nodiscard]] double of_count(double count, TimeUnit given) const;
  /// A date is in the form of ISO 8601, such as "2024-03-01" or "2024-03-01 12:30:00.5+01:00". A duration is
  /// as Python and pandas write it, such as "2 days 06:00:00" or "0:30:00". "NaT" is a missing cell.
  [[nodiscard]] double of_text(std::string_view text) const;
};

}  // namespace modelkeep
