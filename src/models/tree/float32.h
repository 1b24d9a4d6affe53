#pragma once

// Some libraries round every input to float32 before they compare it with a threshold. These functions let a
// tree give the same answers while it compares doubles.
namespace modelkeep {

/// The least double that becomes infinite when it is rounded to float32.
inline constexpr double float32_overflow = 0x1.ffffffp127;

/// The same as a cast to float, but defined for values beyond its range, which become infinite.
[[nodiscard]] double round_to_float32(double value);

/// The largest float32 that is at most `value`.
[[nodiscard]] float float32_at_most(double value);

/// The threshold t for which "x <= t" means "x < value". For -infinity that is NaN, which no x is at most.
[[nodiscard]] double just_below(double value);

/// The threshold t for which "x <= t" means "x, rounded to float32, <= threshold".
[[nodiscard]] double before_rounding(double threshold);

}  // namespace modelkeep
