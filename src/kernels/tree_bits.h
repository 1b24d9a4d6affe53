#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

// Sends 512 rows down a tree together, with one bit for each row. No step depends on the data, so there are
// no branches to mispredict and no gathers, and a tree costs the same whatever its shape.
//
// 1. For each distinct test in the trees, make the set of rows that it sends to its second child
//    (`mark_bins` or `mark_above`, then `combine_sets` for tests that are more than one threshold).
// 2. Number a tree's leaves from left to right, and let later[j] be the set of rows that end at leaf j or a
//    later one. later[0] is every row, and later[leaves] is empty. A split whose leaves run from `low` up to
//    `high`, with those of its second child starting at `middle`, then gives
//        later[middle] = later[high] | (later[low] & the test's set).
// 3. A row that ends at leaf n is in later[1] to later[n]. So bit b of n's Gray code says whether the row is
//    in an odd number of those later[j] whose j ends in exactly b zero bits. `find_leaf_codes` does steps 2
//    and 3, and turns the bits into a byte for each row.
// 4. `add_coded_leaves` looks the codes up in tables that hold the leaves in the order of their Gray codes.
//
// No step moves data between the lanes of a vector, so the same code serves vectors of every width.
namespace modelkeep::kernels {

inline constexpr std::size_t rows_in_set = 512;

/// Row r is bit r / 64 of byte r % 64, which is the order that step 3 turns into consecutive bytes.
struct alignas(64) RowSet {
  std::array<std::uint64_t, 8> words;
};

/// Fills sets[b], for b from 1 to `missing_bin` - 1, with the rows whose bin is at least b, and
/// sets[missing_bin] with the rows of that bin. These last are in the other sets only if `missing_is_high`.
/// sets[0] is overwritten.
void mark_bins(std::span<const std::uint32_t> bins, std::uint32_t missing_bin, bool missing_is_high,
               RowSet* sets);

/// Fills the same sets by comparing each of `rows_in_set` values with each threshold, which is quicker than
/// finding their bins if the thresholds are few.
void mark_above(const float* values, std::span<const float> thresholds, bool missing_is_high, RowSet* sets);
void mark_above(const double* values, std::span<const double> thresholds, bool missing_is_high, RowSet* sets);

/// A recipe is a count followed by that many positions in `sets`. For each, writes to the next place in `out`
/// the rows that are in an odd number of those sets, which may include sets that were just written.
void combine_sets(std::span<const std::uint32_t> recipes, const RowSet* sets, RowSet* out);

/// A split, as step 2 describes it.
struct LeafDivision {
  static constexpr std::size_t max_leaves = 4096;
  static LeafDivision of(std::size_t low, std::size_t middle, std::size_t high, std::size_t test_set);

  /// These count 8-byte words, which processors can scale as part of a load.
  std::uint32_t test;
  std::uint16_t low;
  std::uint16_t middle;
  std::uint16_t high;
};

/// For each row, the Gray code of a leaf's number. The high bytes are written only for over 256 leaves.
struct alignas(64) LeafCodes {
  std::array<std::uint8_t, rows_in_set> low;
  std::array<std::uint8_t, rows_in_set> high;
};

[[nodiscard]] constexpr std::size_t gray_code(std::size_t leaf) { return leaf ^ (leaf >> 1U); }
[[nodiscard]] constexpr bool has_high_codes(std::size_t leaves) { return leaves > 256; }

/// `tree` lists each split before those below it. `later` is working memory of two more sets than splits.
void find_leaf_codes(std::span<const LeafDivision> tree, const RowSet* sets, RowSet* later, LeafCodes& codes);

/// The values of a tree's leaves, each at its Gray code.
template <class Sum>
struct CodedLeaves {
  const Sum* table;
  std::size_t leaves;
};

/// This many trees are best added in one call.
inline constexpr std::size_t trees_added_together = 8;

/// Adds trees[t].table[codes[t]] to the sums of the first `rows` rows, one tree after another.
void add_coded_leaves(std::span<const CodedLeaves<float>> trees, const LeafCodes* codes, std::size_t rows,
                      float* sums);
void add_coded_leaves(std::span<const CodedLeaves<double>> trees, const LeafCodes* codes, std::size_t rows,
                      double* sums);

}  // namespace modelkeep::kernels
