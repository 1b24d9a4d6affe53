#pragma once

#include <cstddef>
#include <limits>

#include "kernels/dense.h"

// The passes in float that go before and after a product of dense.h. A vector holds twice as many floats as
// doubles, so these give quick estimates; models/classical/screening.h says how such estimates lead to exact
// labels. All run on the calling thread, and a row gets the same result wherever it is in a batch.
namespace modelkeep::kernels {

/// Writes each row minus `center`, rounded to float, with no gaps between the rows. The rows have
/// `rows.stride` values. Unless `squares` is null, it gets the sum of the squares of each row that was
/// written.
void center_as_floats(const StridedRows<float>& rows, const float* center, float* out, float* squares);
void center_as_floats(const StridedRows<double>& rows, const float* center, float* out, float* squares);

/// The two kernels below take rows whose length is a multiple of this.
inline constexpr std::size_t estimate_padding = 8;
inline constexpr std::size_t max_minimum_columns = std::size_t{1} << 15U;
inline constexpr std::size_t no_clear_minimum = std::numeric_limits<std::size_t>::max();

/// Writes the position of each row's least value if every other is more than the row's margin above it, and
/// otherwise `no_clear_minimum`, as it does for a margin that is not finite. The rows have `rows.stride`
/// values, which must be at most `max_minimum_columns`.
void clear_minimums(const StridedRows<float>& rows, const float* margins, std::size_t* out);

/// `weigh_powers` gives 2^x to within this share of it, and takes any x below `least_exponent` as that.
inline constexpr double power_error = 0x1p-18;
inline constexpr float least_exponent = -60;

/// A matrix of exponents, with a number to add to all those of a row.
struct Exponents {
  float* values;
  std::size_t rows;
  std::size_t columns;
  const float* shifts;
};

/// Replaces each x by 2^(x + its row's shift), which must be below 2^100. Then adds the dot product of row i
/// and row j of `weights` to sums[i * sums_stride + j]. `weights` has at least two rows.
void weigh_powers(const Exponents& exponents, const StridedRows<float>& weights, double* sums,
                  std::size_t sums_stride);

}  // namespace modelkeep::kernels
