// The search of threshold_search.h, for kernels to inline. Highway includes it once for each target.
#if defined(MODELKEEP_KERNELS_THRESHOLD_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MODELKEEP_KERNELS_THRESHOLD_SEARCH_INL_H
#undef MODELKEEP_KERNELS_THRESHOLD_SEARCH_INL_H
#else
#define MODELKEEP_KERNELS_THRESHOLD_SEARCH_INL_H
#endif

#include <hwy/highway.h>

#include <cmath>

#include "kernels/threshold_search.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// `Levels` is the height of the tree, if that is known at compile time, and otherwise 0.
template <std::size_t Levels, class T>
HWY_INLINE std::uint32_t find_bin(const SearchTree<T>& tree, std::uint32_t missing_bin, T value) {
  constexpr std::size_t keys = SearchTree<T>::keys_per_node;
  const hn::CappedTag<T, keys> d;
  const std::size_t levels = Levels == 0 ? tree.levels.size() : Levels;
  std::size_t position = 0;
#pragma GCC unroll 3
  for (std::size_t level = 0; level < levels; ++level) {
    const T* const node = tree.nodes[level == 0 ? 0 : tree.levels[level] + position].keys.data();
    position *= keys + 1;
#pragma GCC unroll 4
    for (std::size_t key = 0; key < keys; key += hn::Lanes(d))
      position += hn::CountTrue(d, hn::Lt(hn::Load(d, node + key), hn::Set(d, value)));
  }
  // No key is below NaN, so its position is 0. A branch here would often be mispredicted.
  const bool is_missing = std::isnan(value);
  return static_cast<std::uint32_t>(position) | (missing_bin & -std::uint32_t{is_missing});
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
