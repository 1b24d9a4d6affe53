#include "models/tree/float32.h"

#include <cmath>
#include <limits>

#include "core/numbers.h"

namespace modelkeep {

double round_to_float32(double value) {
  return std::abs(value) >= float32_overflow ? std::copysign(infinity, value) : static_cast<float>(value);
}

float float32_at_most(double value) {
  const auto nearest = static_cast<float>(round_to_float32(value));
  return nearest > value ? std::nextafter(nearest, -std::numeric_limits<float>::infinity()) : nearest;
}

double just_below(double value) {
  return value == -infinity ? std::numeric_limits<double>::quiet_NaN() : std::nextafter(value, -infinity);
}

double before_rounding(double threshold) {
  if (std::isnan(threshold) || threshold == infinity) return threshold;
  constexpr float largest = std::numeric_limits<float>::max();
  if (threshold >= largest) return just_below(float32_overflow);
  if (threshold < -largest) return -float32_overflow;
  // Find the largest float that passes the test. Doubles round to it up to halfway to the next float.
  const float below = float32_at_most(threshold);
  const double halfway = (double{below} + double{std::nextafter(below, largest)}) / 2;
  // The halfway point itself rounds to whichever of the two floats is even.
  return static_cast<float>(halfway) <= below ? halfway : just_below(halfway);
}

}  // namespace modelkeep
