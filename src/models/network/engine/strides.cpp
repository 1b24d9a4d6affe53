// Where the values of a row-major array lie. Most operations build their tables of offsets from these.

#include <cstdint>
#include <vector>

#include "models/network/engine/operation.h"

namespace modelkeep::network {

Shape strides_of(const Shape& extents, std::size_t cell) {
  Shape strides(extents.size());
  for (std::size_t axis = extents.size(); axis-- > 0; cell *= extents[axis]) strides[axis] = cell;
  return strides;
}

Shape broadcast_strides(const Shape& extents) {
  Shape strides = strides_of(extents);
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

std::vector<std::uint32_t> grid_offsets(const Shape& counts, const Shape& steps) {
  std::vector<std::uint32_t> offsets{0};
  offsets.reserve(size_of(counts));
  for (std::size_t axis = counts.size(); axis-- > 0;) {
    const std::size_t inner = offsets.size();
    for (std::size_t i = 0; i < (counts[axis] - 1) * inner; ++i) {
      offsets.push_back(static_cast<std::uint32_t>(offsets[i] + steps[axis]));
    }
  }
  return offsets;
}

}  // namespace modelkeep::network
