#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

// Finds where values lie among the thresholds that a model's trees have for one feature. A value's bin is the
// number of thresholds below it, and it settles every test of that feature at once.
//
// The thresholds are kept as a search tree whose nodes each fill a cache line. A step compares the value with
// a whole node by SIMD and counts the keys below it, so 288 float thresholds take two steps and no branch.
namespace modelkeep::kernels {

template <class T>
struct SearchTree {
  static constexpr std::size_t keys_per_node = 64 / sizeof(T);
  struct alignas(64) Node {
    std::array<T, keys_per_node> keys;
  };

  std::vector<T> ascending;  ///< The keys as a plain list.
  std::vector<Node> nodes;
  /// Where each level starts in `nodes`, from the root down.
  std::vector<std::uint32_t> levels;
};

class ThresholdSearch {
 public:
  /// The thresholds must not be NaN. They may be infinite.
  explicit ThresholdSearch(std::span<const double> ascending);

  [[nodiscard]] std::size_t size() const { return size_; }
  /// The bin of NaN. Numbers have the bins from 0 to `size()`.
  [[nodiscard]] std::uint32_t missing_bin() const { return size_ + 1; }

  /// Writes the bins of `count` values that lie `stride` apart. A float gets the same bin as its double.
  void find_bins(const float* values, std::size_t stride, std::size_t count, std::uint32_t* bins) const;
  void find_bins(const double* values, std::size_t stride, std::size_t count, std::uint32_t* bins) const;

  /// For kernels that inline the search; see threshold_search-inl.h.
  template <class T>
  [[nodiscard]] const SearchTree<T>& tree() const {
    if constexpr (std::same_as<T, float>) {
      return floats_;
    } else {
      return doubles_;
    }
  }

 private:
  std::uint32_t size_;
  SearchTree<float> floats_;
  SearchTree<double> doubles_;
};

}  // namespace modelkeep::kernels
