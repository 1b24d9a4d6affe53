#pragma once

#include "models/reservoir/matrix.h"

namespace modelkeep::reservoir {

/// Replaces each row b of `sides` by the x with (S + shift I) x = b, where S mirrors the upper triangle of
/// `upper`. A singular system is solved with pivoting, and a zero pivot contributes nothing.
void solve_symmetric(const Matrix& upper, double shift, Matrix& sides);

/// The largest modulus of an eigenvalue. Throws InvalidInput if they do not converge.
[[nodiscard]] double largest_eigenvalue_modulus(const Matrix& square);

}  // namespace modelkeep::reservoir
