// A walk has two phases. First each row takes a fixed number of steps, beside the other rows of its tile.
// Then the rows that have not reached a leaf are listed, and each takes one step in a pass over that list. So
// no time goes to rows that have finished, and a node is fetched from memory a whole pass before it is
// needed.

#include "kernels/tree_compact.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/buffer.h"
#include "core/sizes.h"

namespace modelkeep::kernels {
namespace {

using Key = std::uint32_t;

/// A tile holds the keys of this many rows, column after column, so that a column fills one cache line.
constexpr std::size_t tile_rows = 16;
constexpr std::size_t line_bytes = tile_rows * sizeof(Key);
constexpr unsigned column_shift = 32 + CompactNode::position_bits;

/// `value` must not be NaN. Its key is above 0 and below the largest integer, and both zeros have the same.
Key key_of(float value) {
  const auto bits = std::bit_cast<Key>(value + 0.0F);
  return bits ^ ((0U - (bits >> 31U)) | 0x8000'0000U);
}

/// Where the node's column starts in a tile, in bytes.
template <bool HasMissing>
std::size_t column_of(std::uint64_t node) {
  return (node >> (column_shift + (HasMissing ? 0 : 1))) * line_bytes;
}

std::size_t child_of(std::uint64_t node, const std::byte* place_of_key) {
  Key key = 0;
  std::memcpy(&key, place_of_key, sizeof key);
  return ((node + key) >> 32U) & (CompactNode::max_per_tree - 1);
}

struct Walk {
  std::uint32_t at;
  std::uint32_t row;
};

/// The first phase, for one tile. It is kept out of line so that most of the walks fit in registers.
template <bool HasMissing>
[[gnu::noinline]] void step_from_root(const CompactNode* nodes, const std::byte* tile, std::size_t steps,
                                      Walk* walks) {
  std::array<std::size_t, tile_rows> at = {};
  for (; steps != 0; --steps) {
#pragma GCC unroll 16
    for (std::size_t i = 0; i < tile_rows; ++i) {
      const std::uint64_t node = nodes[at[i]].bits;
      at[i] = child_of(node, tile + column_of<HasMissing>(node) + (i * sizeof(Key)));
    }
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < tile_rows; ++i) walks[i].at = static_cast<std::uint32_t>(at[i]);
}

/// One pass of the second phase. It moves to the front the walks that were at a split, and counts them.
template <bool HasMissing>
[[gnu::noinline]] std::size_t step_listed(const CompactNode* nodes, const std::byte* const* keys_of_row,
                                          std::span<Walk> walks, std::uint32_t* leaves) {
  std::size_t kept = 0;
  for (const Walk& walk : walks) {
    const std::uint64_t node = nodes[walk.at].bits;
    const std::uint32_t row = walk.row;
    const std::size_t column = column_of<HasMissing>(node);
    const std::size_t child = child_of(node, keys_of_row[row] + column);
    __builtin_prefetch(nodes + child);
    leaves[row] = static_cast<std::uint32_t>(node);
    walks[kept].at = static_cast<std::uint32_t>(child);
    walks[kept].row = row;
    kept += column != 0 ? 1 : 0;
  }
  return kept;
}

/// `Locality` is 3 for the first-level cache and 2 for the second.
template <int Locality>
void fetch(std::span<const std::byte> memory) {
  for (std::size_t at = 0; at < memory.size(); at += line_bytes) __builtin_prefetch(&memory[at], 0, Locality);
}

}  // namespace

CompactNode CompactNode::split(std::size_t feature, float threshold, bool missing_second, std::size_t first) {
  const std::uint64_t column = (2 * (feature + 1)) + (missing_second ? 1 : 0);
  return {(column << column_shift) | (std::uint64_t{first} << 32U) | Key{~key_of(threshold)}};
}

CompactWalks::CompactWalks(const StridedRows<float>& rows, bool has_missing) : has_missing_(has_missing) {
  make_keys(rows);
}

CompactWalks::CompactWalks(const StridedRows<double>& rows, bool has_missing) : has_missing_(has_missing) {
  make_keys(rows);
}

template <class T>
void CompactWalks::make_keys(const StridedRows<T>& rows) {
  static_assert(std::numeric_limits<float>::is_iec559, "a double beyond float's range must become infinite");
  const std::size_t per_feature = tile_rows * (has_missing_ ? 2 : 1);
  const std::size_t tile_size = (1 + rows.stride) * per_feature;
  tile_bytes_ = tile_size * sizeof(Key);
  // The tile after the last is only fetched.
  keys_ = allocate((ceil_div(rows.count, tile_rows) + 1) * tile_bytes_);
  for (std::size_t row = 0; row < rows.count; ++row) {
    Key* key = reinterpret_cast<Key*>(keys_.get()) + (row / tile_rows * tile_size) + (row % tile_rows);
    if (row % tile_rows == 0) std::fill_n(key, tile_size, 0);
    for (const T value : std::span(rows.values + (row * rows.stride), rows.stride)) {
      key += per_feature;
      *key = key_of(static_cast<float>(value));
      if (!has_missing_) continue;
      key[tile_rows] = std::isnan(value) ? std::numeric_limits<Key>::max() : *key;
      if (std::isnan(value)) *key = 0;
    }
  }
}

void CompactWalks::find_leaves(const CompactNode* nodes, std::size_t first, std::size_t count,
                               std::uint32_t* leaves, std::span<const std::byte> upcoming) {
  std::array<const std::byte*, group_rows> keys_of_row;
  std::array<Walk, group_rows> walks;
  const std::size_t tiles = ceil_div(count, tile_rows);
  const std::size_t fetched_per_tile = upcoming.size() / tiles;
  // Of a wider tile, the walks would not read most of the columns.
  const std::size_t fetched_keys = tile_bytes_ <= 128 * line_bytes ? tile_bytes_ : 0;
  const std::byte* keys = keys_.get() + (first / tile_rows * tile_bytes_);
  for (std::size_t tile = 0; tile < tiles; ++tile, keys += tile_bytes_) {
    fetch<2>(upcoming.subspan(tile * fetched_per_tile, fetched_per_tile));
    fetch<3>({keys + tile_bytes_, fetched_keys});
    (has_missing_ ? step_from_root<true> : step_from_root<false>)(nodes, keys, fixed_steps_,
                                                                  &walks[tile * tile_rows]);
    for (std::size_t i = 0; i < tile_rows; ++i) {
      const std::size_t row = (tile * tile_rows) + i;
      keys_of_row[row] = keys + (i * sizeof(Key));
      walks[row].row = static_cast<std::uint32_t>(row);
    }
  }
  const auto step_first = [&](std::size_t listed) {
    return (has_missing_ ? step_listed<true> : step_listed<false>)(nodes, keys_of_row.data(),
                                                                   std::span(walks).first(listed), leaves);
  };
  std::size_t unfinished = step_first(count);
  // A step of the first phase is cheaper, but waits for memory and is wasted on a row that has finished.
  if (4 * unfinished > 3 * count) {
    ++fixed_steps_;
  } else if (fixed_steps_ > 0) {
    --fixed_steps_;
  }
  while (unfinished > 0) unfinished = step_first(unfinished);
}

}  // namespace modelkeep::kernels
