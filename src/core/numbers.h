#pragma once

#include <limits>

namespace modelkeep {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

}  // namespace modelkeep
