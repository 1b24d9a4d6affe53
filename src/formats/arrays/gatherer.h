#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "formats/arrays/view.h"

namespace modelkeep::arrays {

/// Whether a view's elements follow each other in row-major order, with no gaps.
[[nodiscard]] bool is_contiguous(const View& view);

/// Collects the stored bytes of a view's elements in row-major order, whatever its strides, in memory that
/// does not grow with the view.
class Gatherer {
 public:
  /// Returns `size` of the bytes that the view is of. They need stay valid only until the next call.
  using Fetch = std::function<const std::byte*(std::uint64_t offset, std::size_t size)>;

  /// An axis, with the distance in bytes between its items where they are stored and where they go.
  struct Axis {
    std::size_t extent;
    std::size_t from_step;
    std::size_t to_step;
  };

  Gatherer(const View& view, Fetch fetch);

  /// Fills `out` with the next bytes.
  void read(std::span<std::byte> out);

 private:
  void fill_slab();
  void gather(std::uint64_t from, std::byte* to, std::span<Axis> box) const;

  Fetch fetch_;
  std::vector<Axis> axes_;
  std::uint64_t offset_;
  std::size_t element_bytes_;
  std::size_t total_bytes_;
  std::size_t gathered_bytes_ = 0;
  std::shared_ptr<std::byte> slab_;
  std::span<const std::byte> unread_;
};

}  // namespace modelkeep::arrays
