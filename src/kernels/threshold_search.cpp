#include "kernels/threshold_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/threshold_search.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// `Levels` is the height of the tree, fixed at compile time for the common cases. 0 stands for any.
template <std::size_t Levels, class T>
HWY_INLINE void search_levels(const SearchTree<T>& tree, std::uint32_t missing_bin, const T* values,
                              std::size_t stride, std::size_t count, std::uint32_t* HWY_RESTRICT bins) {
  constexpr std::size_t keys = SearchTree<T>::keys_per_node;
  const hn::CappedTag<T, keys> d;
  const std::size_t levels = Levels == 0 ? tree.levels.size() : Levels;
  const auto* const nodes = tree.nodes.data();
  const std::uint32_t* const starts = tree.levels.data();
  for (std::size_t i = 0; i < count; ++i) {
    const T value = values[i * stride];
    const auto wanted = hn::Set(d, value);
    std::size_t position = 0;
#pragma GCC unroll 3
    for (std::size_t level = 0; level < levels; ++level) {
      const T* const node = nodes[level == 0 ? 0 : starts[level] + position].keys.data();
      position *= keys + 1;
#pragma GCC unroll 4
      for (std::size_t key = 0; key < keys; key += hn::Lanes(d))
        position += hn::CountTrue(d, hn::Lt(hn::Load(d, node + key), wanted));
    }
    // No key is below NaN, so its position is 0. A branch here would often be mispredicted.
    bins[i] = static_cast<std::uint32_t>(position) | (missing_bin & -std::uint32_t{std::isnan(value)});
  }
}

template <class T>
HWY_INLINE void search_tree(const SearchTree<T>& tree, std::uint32_t missing_bin, const T* values,
                            std::size_t stride, std::size_t count, std::uint32_t* bins) {
  switch (tree.levels.size()) {
    case 1: return search_levels<1>(tree, missing_bin, values, stride, count, bins);
    case 2: return search_levels<2>(tree, missing_bin, values, stride, count, bins);
    case 3: return search_levels<3>(tree, missing_bin, values, stride, count, bins);
    default: return search_levels<0>(tree, missing_bin, values, stride, count, bins);
  }
}

}  // namespace

void search_floats(const SearchTree<float>& tree, std::uint32_t missing_bin, const float* values,
                   std::size_t stride, std::size_t count, std::uint32_t* bins) {
  search_tree(tree, missing_bin, values, stride, count, bins);
}

void search_doubles(const SearchTree<double>& tree, std::uint32_t missing_bin, const double* values,
                    std::size_t stride, std::size_t count, std::uint32_t* bins) {
  search_tree(tree, missing_bin, values, stride, count, bins);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {
namespace {

/// The largest T that is at most `threshold`. A value of type T is above one exactly if it is above the
/// other.
template <class T>
T key_for(double threshold) {
  const auto nearest = static_cast<T>(threshold);
  return nearest > threshold ? std::nextafter(nearest, -std::numeric_limits<T>::infinity()) : nearest;
}

/// A node whose children each cover `span` bins holds the thresholds between those children.
template <class T>
SearchTree<T> build_search_tree(std::span<const double> thresholds) {
  constexpr std::size_t children = SearchTree<T>::keys_per_node + 1;
  std::size_t span = 1;
  while (span * children <= thresholds.size()) span *= children;
  SearchTree<T> tree;
  for (; span > 0; span /= children) {
    tree.levels.push_back(static_cast<std::uint32_t>(tree.nodes.size()));
    for (std::size_t first = 0; first <= thresholds.size(); first += span * children) {
      std::size_t end = first;
      for (T& key : tree.nodes.emplace_back().keys) {
        end += span;
        key = end <= thresholds.size() ? key_for<T>(thresholds[end - 1]) : std::numeric_limits<T>::infinity();
      }
    }
  }
  return tree;
}

}  // namespace

HWY_EXPORT(search_floats);
HWY_EXPORT(search_doubles);

ThresholdSearch::ThresholdSearch(std::span<const double> ascending)
    : size_(static_cast<std::uint32_t>(ascending.size())),
      floats_(build_search_tree<float>(ascending)),
      doubles_(build_search_tree<double>(ascending)) {}

void ThresholdSearch::find_bins(const float* values, std::size_t stride, std::size_t count,
                                std::uint32_t* bins) const {
  HWY_DYNAMIC_DISPATCH(search_floats)(floats_, missing_bin(), values, stride, count, bins);
}

void ThresholdSearch::find_bins(const double* values, std::size_t stride, std::size_t count,
                                std::uint32_t* bins) const {
  HWY_DYNAMIC_DISPATCH(search_doubles)(doubles_, missing_bin(), values, stride, count, bins);
}

}  // namespace modelkeep::kernels
#endif
