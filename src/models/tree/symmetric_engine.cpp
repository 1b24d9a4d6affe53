// Lays symmetric trees out for kernels/symmetric_sums.h.

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

#include "core/buffer.h"
#include "kernels/symmetric_sums.h"
#include "models/tree/symmetric_ensemble.h"

namespace modelkeep {
namespace {

using kernels::SymmetricForest;

class SymmetricEngine final : public TreeEngine {
 public:
  explicit SymmetricEngine(const SymmetricTrees& stored) {
    number_bins(stored);
    list_trees(stored);
    if (forest_.depth <= SymmetricForest::levels_per_byte &&
        forest_.columns.size() <= SymmetricForest::max_tiled_columns)
      tile_trees();
  }

  [[nodiscard]] BlockPlan plan() const override {
    return {.work = (8 * forest_.trees.size() * forest_.leaf_stride) + (32 * forest_.columns.size()),
            .scratch = (forest_.columns.size() / sizeof(double)) + forest_.leaf_stride,
            .max_rows = 1024,
            .accepted = {.missing = true, .bound = std::nullopt},
            .takes_float32 = true,
            .tile = SymmetricForest::tile};
  }

  void add(const RowBlock& block, double* sums) const override {
    if (block.floats == nullptr) return kernels::add_symmetric_leaves(forest_, block, sums);
    kernels::add_symmetric_leaves(forest_, block.float_rows(), sums);
  }

 private:
  /// Sorts the tests, gathers them into columns, and gives each level its column and bin.
  void number_bins(const SymmetricTrees& stored) {
    levels_.resize(std::accumulate(stored.depths.begin(), stored.depths.end(), std::size_t{0}));
    std::vector<std::tuple<std::uint32_t, bool, float, std::size_t>> tests;
    tests.reserve(levels_.size());
    for (std::size_t level = 0; level < levels_.size(); ++level)
      tests.emplace_back(stored.features[level], !stored.missing_left[level], stored.thresholds[level],
                         level);
    std::ranges::sort(tests);

    std::vector<float> distinct;
    for (const auto& [feature, missing_is_highest, threshold, level] : tests) {
      const bool continues = !distinct.empty() && forest_.columns.back().feature == feature &&
                             forest_.columns.back().missing_is_highest == missing_is_highest;
      if (!continues || threshold != distinct.back()) {
        if (!continues || distinct.size() == SymmetricForest::max_column_thresholds) {
          store_thresholds(distinct);
          forest_.columns.push_back({feature, 0, forest_.thresholds.size(), missing_is_highest});
        }
        distinct.push_back(threshold);
      }
      const auto bin =
          static_cast<std::uint8_t>(static_cast<int>(distinct.size()) - 1 + SymmetricForest::bin_offset);
      levels_[level] = {static_cast<std::uint32_t>(forest_.columns.size() - 1),
                        static_cast<std::int32_t>(bin * 0x01010101U)};
    }
    store_thresholds(distinct);
    forest_.thresholds.resize(forest_.thresholds.size() + SymmetricForest::runs);
  }

  /// Moves the thresholds of the latest column into the forest.
  void store_thresholds(std::vector<float>& sorted) {
    if (sorted.empty()) return;
    forest_.columns.back().threshold_count = static_cast<std::uint32_t>(sorted.size());
    const std::size_t run_length = ceil_div(sorted.size(), SymmetricForest::runs);
    sorted.resize(run_length * SymmetricForest::runs, std::numeric_limits<float>::infinity());
    for (std::size_t step = 0; step < run_length; ++step) {
      for (std::size_t run = 0; run < SymmetricForest::runs; ++run)
        forest_.thresholds.push_back(sorted[(run * run_length) + step]);
    }
    sorted.clear();
  }

  void list_trees(const SymmetricTrees& stored) {
    forest_.outputs = stored.outputs;
    forest_.leaf_stride = stored.outputs <= 2 ? stored.outputs : 4 * ceil_div(stored.outputs, 4);
    const double* leaves = stored.outputs <= 2 ? stored.leaf_values.data() : pad_leaves(stored);
    const SymmetricForest::Level* levels = levels_.data();
    for (const std::int32_t signed_depth : stored.depths) {
      const auto depth = static_cast<std::size_t>(signed_depth);
      forest_.trees.push_back({levels, depth, leaves});
      forest_.depth = std::max(forest_.depth, depth);
      levels += depth;
      leaves += forest_.leaf_stride << depth;
    }
  }

  const double* pad_leaves(const SymmetricTrees& stored) {
    const std::size_t count = stored.leaf_values.size() / stored.outputs;
    TensorBuffer<double> padded({count, forest_.leaf_stride});
    std::ranges::fill(padded.values(), 0.0);
    for (std::size_t leaf = 0; leaf < count; ++leaf)
      std::copy_n(&stored.leaf_values[leaf * stored.outputs], stored.outputs,
                  &padded[leaf * forest_.leaf_stride]);
    padded_leaves_ = std::move(padded).finish();
    return padded_leaves_.values<double>().data();
  }

  void tile_trees() {
    constexpr std::size_t tile = SymmetricForest::tile;
    SymmetricForest::LevelOfTrees absent{};
    absent.bins.fill(std::numeric_limits<std::int8_t>::max());
    forest_.tree_tiles.assign(ceil_div(forest_.trees.size(), tile) * forest_.depth, absent);
    for (std::size_t tree = 0; tree < forest_.trees.size(); ++tree) {
      for (std::size_t level = 0; level < forest_.trees[tree].depth; ++level) {
        const SymmetricForest::Level& test = forest_.trees[tree].levels[level];
        SymmetricForest::LevelOfTrees& tiled = forest_.tree_tiles[(tree / tile * forest_.depth) + level];
        tiled.columns[tree % tile] = static_cast<std::uint8_t>(test.column);
        tiled.bins[tree % tile] = static_cast<std::int8_t>(test.bins);
      }
    }
  }

  /// The forest points into these two.
  std::vector<SymmetricForest::Level> levels_;
  Tensor padded_leaves_;
  SymmetricForest forest_;
};

}  // namespace

std::unique_ptr<TreeEngine> make_symmetric_engine(const SymmetricTrees& trees) {
  return std::make_unique<SymmetricEngine>(trees);
}

}  // namespace modelkeep
