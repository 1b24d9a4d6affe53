#pragma once

#include "models/reservoir/matrix.h"

namespace modelkeep::reservoir {

/// Replaces each row b of `sides` by the x with (S + shift I) x = b, where S mirrors the upper triangle of
/// `upper`. A singular system is solved with pivoting, and a zero pivot contributes nothing.
void solve_symmetric(const Matrix& upper, double shift, Matrix& sides);

}  // namespace modelkeep::reservoir
