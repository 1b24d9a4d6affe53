#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <span>

namespace modelkeep::kernels {

/// A point found by a search. Of equally distant points the lower index is nearer.
struct Neighbor {
  static constexpr std::size_t none = std::numeric_limits<std::size_t>::max();

  double sum = 0;  ///< The distance before its root is taken.
  std::size_t index = none;

  friend bool operator<(const Neighbor& a, const Neighbor& b) {
    return a.sum < b.sum || (a.sum == b.sum && a.index < b.index);
  }
  friend bool operator==(const Neighbor&, const Neighbor&) = default;
};

/// Keeps the nearest points offered so far, as a heap in the caller's slots with the farthest at the front.
class NeighborHeap {
 public:
  explicit NeighborHeap(std::span<Neighbor> slots) : slots_(slots) {}

  /// Empties the heap. Points with a sum above `limit` will be turned away.
  void reset(double limit) { std::fill(slots_.begin(), slots_.end(), Neighbor{.sum = limit}); }

  [[nodiscard]] double limit() const { return slots_.front().sum; }

  void offer(Neighbor candidate) {
    if (!(candidate < slots_.front())) return;
    std::size_t hole = 0;
    for (std::size_t child = 1; child < slots_.size(); child = 2 * hole + 1) {
      if (child + 1 < slots_.size() && slots_[child] < slots_[child + 1]) ++child;
      if (!(candidate < slots_[child])) break;
      slots_[hole] = slots_[child];
      hole = child;
    }
    slots_[hole] = candidate;
  }

  /// Leaves the slots nearest first. Slots that no point took have the index `none`.
  void finish() { std::sort(slots_.begin(), slots_.end()); }

 private:
  std::span<Neighbor> slots_;
};

}  // namespace modelkeep::kernels
