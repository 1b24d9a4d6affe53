#pragma once

#include <cstddef>

#include "kernels/dense.h"

// The simple loops over doubles that the classical kinds need: checks, scaling, norms and the functions of
// SVM kernels. They run on the calling thread, and a row gets the same result wherever it is in a batch.
namespace modelkeep::kernels {

/// Whether every value is below `bound` in magnitude, which NaN never is.
[[nodiscard]] bool all_below(const double* values, std::size_t count, double bound);
[[nodiscard]] bool all_below(const float* values, std::size_t count, double bound);

/// Whether no value is `bound` or more in magnitude. Unlike `all_below`, this accepts NaN.
[[nodiscard]] bool none_reaches(const double* values, std::size_t count, double bound);
[[nodiscard]] bool none_reaches(const float* values, std::size_t count, double bound);

void widen(const float* values, std::size_t count, double* out);

/// out[i * out_stride] = row i · weights + bias, over `depth` values. For a product with one or two
/// outputs, where `multiply` would leave most of each vector idle.
void dot_rows(const StridedRows<double>& rows, const double* weights, std::size_t depth, double bias,
              double* out, std::size_t out_stride);
/// The same bits as widening the rows first would give.
void dot_rows(const StridedRows<float>& rows, const double* weights, std::size_t depth, double bias,
              double* out, std::size_t out_stride);

/// One or two operations on each value. Two are never fused, so that they round as other libraries' do.
enum class Scaling { subtract, multiply, divide, subtract_divide, multiply_add };

/// Applies `steps` to contiguous rows; `out` may be `values`. `first` and `second` hold the operands of the
/// first and the second operation, one for each column.
void scale_rows(Scaling steps, const double* values, std::size_t rows, std::size_t columns,
                const double* first, const double* second, double* out);

/// Limits each value to [low, high]. NaN stays NaN.
void clamp(double* values, std::size_t count, double low, double high);

/// The p-norm of a row, for any power above 0, infinity too.
[[nodiscard]] double row_norm(const double* values, std::size_t count, double power);

void divide(const double* values, std::size_t count, double divisor, double* out);

void square_roots(double* values, std::size_t count);

/// Turns a row's dot products with `count` points into cosines, given the `lengths` of the points. The
/// cosine is 0 where the two lengths multiply to at most 2^-52.
void to_cosines(double* products, const double* lengths, std::size_t count, double row_length);

/// Replaces x by x - means - the row's own mean + overall_mean.
void center_kernel_row(double* values, const double* means, std::size_t count, double overall_mean);

/// Replaces x by exp(gamma x).
void scaled_exp(double* values, std::size_t count, double gamma);

/// Replaces x by (gamma x + offset)^degree.
void scaled_power(double* values, std::size_t count, double gamma, double offset, unsigned degree);

}  // namespace modelkeep::kernels
