#pragma once

// Adds up the leaves of symmetric trees, in which all the nodes of a level make the same test. A row's leaf
// is then numbered by the results of a handful of tests, a bit for each level, and no walking is needed.
//
// Each value of a row is first replaced by its bin: how many of that feature's thresholds lie below it. A
// bin fits a byte, so one instruction then makes a level's test for a whole vector of rows. For a single
// row, the same is done for a vector of trees.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/dense.h"

namespace modelkeep::kernels {

struct SymmetricForest {
  /// The number of rows, or for a single row the number of trees, that are worked on together.
  static constexpr std::size_t tile = 64;
  static constexpr std::size_t max_column_thresholds = 255;
  /// A column's sorted thresholds are cut into this many runs of equal length, padded with infinity.
  static constexpr std::size_t runs = 8;
  /// Bins are stored with this added, because processors compare bytes as signed numbers.
  static constexpr int bin_offset = -128;
  /// A leaf number is worked out a byte at a time.
  static constexpr std::size_t levels_per_byte = 8;
  /// The most columns for which `tree_tiles` are quicker than taking one test at a time.
  static constexpr std::size_t max_tiled_columns = 256;

  /// One byte of a binned row. A feature has several if it has many thresholds, or if its tests disagree on
  /// where NaN goes.
  struct Column {
    std::uint32_t feature;
    std::uint32_t threshold_count;
    /// Where it starts in `thresholds`, which hold the first of every run, then the second, and so on.
    std::size_t first_threshold;
    bool missing_is_highest;
  };

  /// A test passes if the column's bin is above the level's, which is repeated in all four bytes.
  struct Level {
    std::uint32_t column;
    std::int32_t bins;
  };

  struct Tree {
    const Level* levels;
    std::size_t depth;
    /// Row-major [2^depth, leaf_stride].
    const double* leaves;
  };

  /// One level of `tile` consecutive trees. A tree that lacks the level has a bin that nothing is above.
  struct LevelOfTrees {
    std::array<std::uint8_t, tile> columns;
    std::array<std::int8_t, tile> bins;
  };

  std::vector<Column> columns;
  /// Ends with `runs` spare values, so that a wide vector can be loaded anywhere.
  std::vector<float> thresholds;
  std::vector<Tree> trees;
  /// The depth of the deepest tree.
  std::size_t depth = 0;
  /// The number of sums for a row.
  std::size_t outputs = 1;
  /// `outputs`, rounded up to a multiple of 4 if it is above 2.
  std::size_t leaf_stride = 1;
  /// For each tile of trees, `depth` levels. Empty if the trees are deeper than `levels_per_byte` or there
  /// are more than `max_tiled_columns`.
  std::vector<LevelOfTrees> tree_tiles;
};

/// Adds each tree's leaf for each row to `sums`, which is [rows, outputs], in the order of the trees. Values
/// are rounded to f32 first.
void add_symmetric_leaves(const SymmetricForest& forest, const StridedRows<float>& rows, double* sums);
void add_symmetric_leaves(const SymmetricForest& forest, const StridedRows<double>& rows, double* sums);

}  // namespace modelkeep::kernels
