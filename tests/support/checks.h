#pragma once

#include <gtest/gtest.h>

#include <span>
#include <string>
#include <vector>

#include "modelkeep/error.h"
#include "modelkeep/record.h"

namespace modelkeep::testing {

/// The message of the `Expected` that `action` throws. The test fails if it throws none, or another type.
template <class Expected = Error, class Action>
std::string error_of(const Action& action) {
  try {
    (void)action();
  } catch (const Expected& error) {
    return error.what();
  }
  ADD_FAILURE() << "nothing was thrown";
  return {};
}

/// Whether each value is within `tolerance` times max(1, |expected|). NaN matches NaN.
::testing::AssertionResult all_close(std::span<const double> found, std::span<const double> expected,
                                     double tolerance);

/// The numbers in nested JSON lists, in order. "nan", "inf" and "-inf" count as numbers.
std::vector<double> flatten_numbers(const Value& value);

}  // namespace modelkeep::testing

namespace modelkeep {

// How GoogleTest shows these in a failure.
void PrintTo(const Value& value, std::ostream* out);    // NOLINT(readability-identifier-naming)
void PrintTo(const Tensor& tensor, std::ostream* out);  // NOLINT(readability-identifier-naming)
void PrintTo(const Record& record, std::ostream* out);  // NOLINT(readability-identifier-naming)

}  // namespace modelkeep
