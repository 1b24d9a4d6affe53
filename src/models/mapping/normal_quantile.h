#pragma once

namespace modelkeep::mapping {

/// The value below which a standard normal variable falls with this probability, which must be from 10^-12
/// to 1 - 10^-12.
[[nodiscard]] double normal_quantile(double probability);

}  // namespace modelkeep::mapping
