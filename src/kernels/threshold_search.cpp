#include "kernels/threshold_search.h"

#include <algorithm>
#include <cmath>
#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/threshold_search.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/threshold_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

template <std::size_t Levels, class T>
HWY_INLINE void search_levels(const SearchTree<T>& tree, std::uint32_t missing_bin, const T* values,
                              std::size_t stride, std::size_t count, std::uint32_t* HWY_RESTRICT bins) {
  for (std::size_t i = 0; i < count; ++i) bins[i] = find_bin<Levels>(tree, missing_bin, values[i * stride]);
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
  for (const double threshold : thresholds) tree.ascending.push_back(key_for<T>(threshold));
  for (; span > 0; span /= children) {
    tree.levels.push_back(static_cast<std::uint32_t>(tree.nodes.size()));
    for (std::size_t first = 0; first <= thresholds.size(); first += span * children) {
      std::size_t end = first;
      for (T& key : tree.nodes.emplace_back().keys) {
        end += span;
        key = end <= thresholds.size() ? tree.ascending[end - 1] : std::numeric_limits<T>::infinity();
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
