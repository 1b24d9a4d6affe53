#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

// The limits of the `esn` kind that more than one file checks.
namespace modelkeep::reservoir {

inline constexpr std::size_t max_reservoirs = 10'000;
/// Neurons are indexed by 32-bit integers, so counts stay within their range.
inline constexpr std::size_t max_int32 = std::numeric_limits<std::int32_t>::max();
inline constexpr std::size_t max_seed = std::numeric_limits<std::uint32_t>::max();
inline constexpr std::size_t max_nvar_width = 1'000'000;
/// A network that has had no input yet creates some of its weights at the first one. Its file does not hold
/// them, so without this limit a tiny file could demand a huge allocation.
inline constexpr std::size_t max_new_weights = std::size_t{1} << 26U;

}  // namespace modelkeep::reservoir
