// Finds nearest points without looking at most of them. Building halves the points again and again, each time
// along the feature in which they are most spread out, until each part (a "cell") fits in a leaf. The tree
// needs no pointers: a cell is a range of leaves, and its halves are the halves of that range.
//
// A search goes down to the row's own side first. It visits the other side only if that cell could hold a
// point as near as the farthest one kept so far.

#include "kernels/kd_tree.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/work_scope.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/kd_tree.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/distance_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

/// The search for one row. The tree is balanced, so the recursion is at most 64 deep.
template <class Add>
struct Search {
  const KdTree& tree;
  Add add;
  const double* row;
  NeighborHeap heap;
  /// What each feature adds to the sum for the nearest corner of the current cell.
  std::array<double, KdTree::max_features> shares = {};

  HWY_INLINE void scan_leaf(std::size_t leaf) {
    constexpr std::size_t width = 4;
    const std::size_t count = tree.points.columns();
    const std::size_t end = std::min(count, (leaf + 1) * KdTree::leaf_size);
    const auto index_of = [this](std::size_t point) { return tree.indices[point]; };
    for (std::size_t first = leaf * KdTree::leaf_size; first < end; first += width * double_lanes) {
      DoubleVector sums[1][width];
      distance_tile(&row, tree.points, first, add, sums);
#pragma GCC unroll 4
      for (std::size_t j = 0; j < width; ++j) {
        offer_lanes(sums[0][j], first + j * double_lanes, count, index_of, heap);
      }
    }
  }

  /// Searches the cell of the leaves [begin, end), none of whose points has a sum below `bound`.
  void descend(std::size_t begin, std::size_t end, double bound) {
    if (end - begin == 1) return scan_leaf(begin);
    const std::size_t middle = std::midpoint(begin, end);
    const KdTree::Split& split = tree.splits[middle];
    const double past_left = row[split.feature] - split.left_max;
    const double before_right = split.right_min - row[split.feature];
    const bool left_first = past_left <= before_right;
    descend(left_first ? begin : middle, left_first ? middle : end, bound);

    // The other side is at least `gap` away in this feature, which replaces the feature's share of the bound.
    const double gap = left_first ? before_right : past_left;
    const double share = hn::GetLane(add(hn::Zero(Doubles()), hn::Set(Doubles(), gap)));
    const double earlier = shares[split.feature];
    const double farther =
        std::is_same_v<Add, KeepLargest> ? std::max(bound, share) : bound + (share - earlier);
    // The bound is summed in another order than a distance, so it is given room for rounding.
    if (farther * (1 - 1e-12) > heap.limit()) return;
    shares[split.feature] = share;
    descend(left_first ? middle : begin, left_first ? end : middle, farther);
    shares[split.feature] = earlier;
  }
};

}  // namespace

void search_tree(const KdTree& tree, const StridedRows<double>& rows, Norm norm, std::size_t k, double limit,
                 Neighbor* out) {
  with_norm(norm, tree.points.depth(), [&](auto add) HWY_ATTR {
    for (std::size_t row = 0; row < rows.count; ++row) {
      Search<decltype(add)> search{tree, add, rows.values + row * rows.stride,
                                   NeighborHeap({out + row * k, k})};
      search.heap.reset(limit);
      search.descend(0, tree.splits.size(), 0);
      search.heap.finish();
    }
  });
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(search_tree);

namespace {

/// Sorts the points into the order of the leaves, and records the splits on the way.
class Builder {
 public:
  Builder(const double* values, std::size_t count, std::size_t features)
      : values_(values), features_(features), order_(count) {
    for (std::size_t i = 0; i < count; ++i) order_[i].index = i;
  }

  void split(std::size_t begin, std::size_t end, std::vector<KdTree::Split>& splits) {
    if (end - begin <= 1) return;
    const std::size_t middle = std::midpoint(begin, end);
    const std::size_t last = std::min(order_.size(), end * KdTree::leaf_size);
    const auto cell = std::span(order_).first(last).subspan(begin * KdTree::leaf_size);
    if (cell.size() >= points_between_checks) check_cancelled();
    const std::size_t feature = widest_feature(cell);
    for (Keyed& point : cell) point.key = values_[point.index * features_ + feature];
    const auto cut = cell.begin() + static_cast<std::ptrdiff_t>((middle - begin) * KdTree::leaf_size);
    std::nth_element(cell.begin(), cut, cell.end());
    splits[middle] = {feature, std::max_element(cell.begin(), cut)->key, cut->key};
    split(begin, middle, splits);
    split(middle, end, splits);
  }

  [[nodiscard]] std::size_t index(std::size_t position) const { return order_[position].index; }

 private:
  static constexpr std::size_t points_between_checks = 50'000;

  struct Keyed {
    double key = 0;
    std::size_t index = 0;
    bool operator<(const Keyed& other) const { return key < other.key; }
  };

  /// The feature with the widest range. A large cell is only sampled, since a poor choice slows searches
  /// down but cannot change their results.
  [[nodiscard]] std::size_t widest_feature(std::span<const Keyed> cell) const {
    const std::size_t step = cell.size() / 128 + 1;
    std::size_t widest = 0;
    double widest_spread = 0;
    for (std::size_t feature = 0; feature < features_; ++feature) {
      double low = std::numeric_limits<double>::infinity();
      double high = -low;
      for (std::size_t i = 0; i < cell.size(); i += step) {
        const double value = values_[cell[i].index * features_ + feature];
        low = std::min(low, value);
        high = std::max(high, value);
      }
      if (high - low <= widest_spread) continue;
      widest = feature;
      widest_spread = high - low;
    }
    return widest;
  }

  const double* values_;
  std::size_t features_;
  std::vector<Keyed> order_;
};

}  // namespace

KdTree::KdTree(const double* values, std::size_t count, std::size_t features)
    : splits(hwy::DivCeil(count, leaf_size)), indices(count) {
  Builder builder(values, count, features);
  builder.split(0, splits.size(), splits);
  std::vector<double> ordered(count * features);
  for (std::size_t i = 0; i < count; ++i) {
    indices[i] = builder.index(i);
    std::copy_n(values + indices[i] * features, features, ordered.data() + i * features);
  }
  points = Points::from_transposed(ordered.data(), count, features);
}

void KdTree::nearest(const StridedRows<double>& rows, Norm norm, std::size_t k, double limit,
                     Neighbor* out) const {
  HWY_DYNAMIC_DISPATCH(search_tree)(*this, rows, norm, k, limit, out);
}

}  // namespace modelkeep::kernels
#endif
