#pragma once

#include <cstddef>
#include <vector>

#include "models/sketch/sketch.h"

namespace modelkeep::page {

/// Where the boxes of a diagram go. They stand in ranks, and every arrow leads to a later rank. An arrow that
/// skips ranks gets a waypoint in each, so that it passes between the boxes and not through them.
struct Layout {
  struct Spot {
    std::size_t rank = 0;
    /// The position of its middle along the rank, from 0.
    double across = 0;
    /// The spots of the rank before, from which a line comes.
    std::vector<std::size_t> from = {};
  };

  /// The diagram's boxes in order, and then the waypoints.
  std::vector<Spot> spots = {};
  double breadth = 0;
};

[[nodiscard]] std::size_t count_ranks(const sketch::Diagram& diagram);
/// `room` is what a box takes of a rank, with the space around it.
[[nodiscard]] Layout lay_out(const sketch::Diagram& diagram, double room);

}  // namespace modelkeep::page
