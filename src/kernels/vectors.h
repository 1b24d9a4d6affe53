#pragma once

#include <cstddef>

// Products of vectors, and of symmetric matrices kept in the upper triangle of a row-major square.
// None allocates, and no result depends on how an array is aligned.
namespace modelkeep::kernels {

[[nodiscard]] double dot(const double* x, const double* y, std::size_t count);

/// y += scale * x
void add_scaled(double scale, const double* x, double* y, std::size_t count);

/// y = share * y + (1 - share) * x, with a share for each value.
void blend(const double* shares, const double* x, double* y, std::size_t count);

/// out = S x, where `upper` holds S. Also returns the sum of the magnitudes of the entries, from which a
/// caller can tell whether an update could overflow.
double symmetric_product(const double* upper, std::size_t size, const double* x, double* out);

/// S[i, j] = keep * S[i, j] + (scale * x[i]) * x[j]. Entries below the diagonal are not touched.
void symmetric_update(double* upper, std::size_t size, double keep, double scale, const double* x);

}  // namespace modelkeep::kernels
