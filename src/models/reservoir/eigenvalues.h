#pragma once

#include "models/reservoir/matrix.h"

namespace modelkeep::reservoir {

/// The largest modulus of an eigenvalue. Throws InvalidInput if they do not converge, or Cancelled.
[[nodiscard]] double largest_eigenvalue_modulus(Matrix square);

}  // namespace modelkeep::reservoir
