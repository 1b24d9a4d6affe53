#pragma once

#include <cstddef>
#include <limits>
#include <optional>
#include <span>

namespace modelkeep {

/// Stands in an expected shape for an axis that may have any length.
inline constexpr std::size_t any_extent = std::numeric_limits<std::size_t>::max();

/// The most axes of a tensor; NumPy has the same limit.
inline constexpr std::size_t max_rank = 64;

/// Empty if the product overflows.
[[nodiscard]] inline std::optional<std::size_t> checked_product(std::size_t left, std::size_t right) {
  std::size_t product = 0;
  if (__builtin_mul_overflow(left, right, &product)) return std::nullopt;
  return product;
}

/// The number of elements in a shape. Empty if the product of the nonzero extents overflows, even when
/// another extent is 0: callers go on to multiply some of the extents, such as all but the first.
[[nodiscard]] inline std::optional<std::size_t> checked_product(std::span<const std::size_t> extents) {
  std::size_t product = 1;
  bool empty = false;
  for (const std::size_t extent : extents) {
    if (extent == 0) {
      empty = true;
    } else if (__builtin_mul_overflow(product, extent, &product)) {
      return std::nullopt;
    }
  }
  return empty ? 0 : product;
}

[[nodiscard]] inline bool shape_matches(std::span<const std::size_t> found,
                                        std::span<const std::size_t> expected) {
  if (found.size() != expected.size()) return false;
  for (std::size_t axis = 0; axis < found.size(); ++axis) {
    if (expected[axis] != any_extent && expected[axis] != found[axis]) return false;
  }
  return true;
}

[[nodiscard]] constexpr std::size_t ceil_div(std::size_t count, std::size_t step) {
  return (count / step) + (count % step == 0 ? 0 : 1);
}

}  // namespace modelkeep
