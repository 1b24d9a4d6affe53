#pragma once

#include <cstdint>
#include <vector>

#include "kernels/layers.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {

/// Lets kernels read windows in place: `starts` says where each window begins in a sample, and `taps` where
/// each of a window's cells lies from there.
struct WindowOffsets {
  explicit WindowOffsets(const Window& window)
      : starts(offsets(window, window.positions, window.strides)),
        taps(offsets(window, window.size, window.dilation)),
        channels(window.channels) {}

  static std::vector<std::uint32_t> offsets(const Window& window, const Shape& counts, const Shape& spacing) {
    Shape steps = strides_of(window.extents, window.channels);
    for (std::size_t axis = 0; axis < steps.size(); ++axis) steps[axis] *= spacing[axis];
    return grid_offsets(counts, steps);
  }

  [[nodiscard]] kernels::Windows view() const { return {starts, taps, channels}; }

  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> taps;
  std::size_t channels;
};

}  // namespace modelkeep::network
