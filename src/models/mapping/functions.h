#pragma once

// The functions that an `elementwise` model can apply. Each works on many cells at once.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/fields.h"
#include "kernels/elementary.h"

namespace modelkeep::mapping {

/// One use of a function.
struct Call {
  /// The function replaces these by its results, and the caller then rounds them.
  std::span<double> cells;
  double operand = 0;
  /// The dtype that the source library held the cells in, and the one that it worked in, which is wider if
  /// the operand's is.
  DType given = DType::f64;
  DType working = DType::f64;
  /// Whether the last bits are free to differ from the C library's, so that SIMD code may be used.
  bool approximates = false;
};

/// Decides the dtype of a function's results, as NumPy does.
enum class Result : std::uint8_t {
  /// The working dtype, which is a float even for integers.
  real,
  /// The working dtype, in which integers stay integers.
  whole,
  /// The dtype that the cells came in, since the source writes the results over them.
  in_place,
  /// The same, for a function that gives 1 or 0. A sparse matrix does not store these zeros.
  test,
};

struct NamedFunction {
  std::string_view name;
  void (*apply)(const Call& call);
  Result result = Result::real;
  bool takes_operand = false;
  bool needs_positive = false;
};

/// The function that the field `function` names.
[[nodiscard]] const NamedFunction& read_function(Fields& fields);

/// Applies one of the functions that have SIMD code. Unless the call `approximates`, it uses the C library.
void apply_elementary(kernels::Elementary function, const Call& call);
/// Raises each cell to the power of the operand.
void apply_power(const Call& call);

/// The remainder that has the divisor's sign, as Python's `%` gives it.
[[nodiscard]] double floored_remainder(double x, double divisor);

// The power transforms, whose operand is the exponent lambda.
void box_cox(const Call& call);
void inverse_box_cox(const Call& call);
void yeo_johnson(const Call& call);
void inverse_yeo_johnson(const Call& call);

}  // namespace modelkeep::mapping
