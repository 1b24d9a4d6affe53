#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kernels/dense.h"

// Walks of many rows down deep trees whose inputs are float32. Such trees are far larger than the caches, so
// a node is packed into 8 bytes. Inputs and thresholds become "keys": integers in the order of the floats,
// which a processor loads and compares more quickly. The walks are scalar, because gathers are slower than
// plain loads.
namespace modelkeep::kernels {

/// From its highest bits to its lowest, a node holds a column of keys, the position in its tree of the first
/// of its two children, and the complement of its threshold's key. So when a row's key is added to the node,
/// one that is above the threshold carries into the position, and makes it the second child's.
///
/// Each feature has two columns, in which NaN is the lowest key and the highest. Rows without NaN store only
/// one, and the column's last bit is then ignored. A leaf reads column 0, which is all zeros, and is its own
/// first child, so a walk that reaches it stays there. It holds its number in place of a threshold.
struct CompactNode {
  static constexpr unsigned position_bits = 21;
  static constexpr std::size_t max_per_tree = std::size_t{1} << position_bits;
  static constexpr std::size_t max_features = 1023;

  /// Sends a row to `first` if its value is at most `threshold`, which is not NaN, and else to `first + 1`.
  static CompactNode split(std::size_t feature, float threshold, bool missing_second, std::size_t first);
  static CompactNode leaf(std::uint32_t number, std::size_t position) {
    return {(std::uint64_t{position} << 32U) | number};
  }

  std::uint64_t bits;
};

/// The keys of a block of rows, and the walks of those rows down one tree after another.
class CompactWalks {
 public:
  /// A row has `rows.stride` features, and may hold NaN only if `has_missing` is set. Doubles are rounded.
  CompactWalks(const StridedRows<float>& rows, bool has_missing);
  CompactWalks(const StridedRows<double>& rows, bool has_missing);

  /// `find_leaves` takes at most this many rows, so that their keys stay in the cache.
  static constexpr std::size_t group_rows = 256;

  /// Writes the number of the leaf that each of `count` rows reaches in the tree whose root is `nodes[0]`.
  /// The rows start at `first`, a multiple of `group_rows`. `leaves` must have room for `group_rows` numbers.
  /// Meanwhile it fetches `upcoming`, memory that the caller will need later, into the cache.
  void find_leaves(const CompactNode* nodes, std::size_t first, std::size_t count, std::uint32_t* leaves,
                   std::span<const std::byte> upcoming);

 private:
  template <class T>
  void make_keys(const StridedRows<T>& rows);

  bool has_missing_;
  std::size_t tile_bytes_ = 0;
  std::shared_ptr<std::byte> keys_;
  /// The steps that every row takes. They follow the depth at which rows have lately begun to reach leaves.
  std::size_t fixed_steps_ = 8;
};

}  // namespace modelkeep::kernels
