#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "kernels/threshold_search.h"

// Sends one row down many trees. The outcome of every distinct test is worked out first, a vector at a time,
// as one byte each. A step down a tree is then only "add the node's skip and its test's outcome", which takes
// three loads and no branch, whatever sort of test it is. Several trees advance together, so that their loads
// overlap.
namespace modelkeep::kernels {

/// A row moves `skip` + outcomes[test] nodes on. At a leaf `skip` is 0, and `test` is the leaf's number in
/// its tree. The caller keeps the outcomes at those numbers 0, so a walk that reaches a leaf stays there.
struct OutcomeNode {
  std::uint16_t test = 0;
  std::uint16_t skip = 0;
};

struct OutcomeForest {
  std::vector<OutcomeNode> nodes;
  std::vector<std::uint32_t> roots;
  /// How far every tree is walked before the first look for those that have ended.
  std::size_t first_steps = 0;
  std::size_t depth = 0;  ///< Steps to the deepest leaf.
};

/// The outcomes of all the tests of one feature, as a line of bits for each of its bins.
struct OutcomeTable {
  /// `find_outcomes` may read this many bytes past the last line, and write eight times as many past its
  /// output.
  static constexpr std::size_t slack = 8;

  std::size_t feature;
  const ThresholdSearch* thresholds;
  std::size_t line_bytes;
  const std::uint8_t* lines;
};

/// Writes a byte of 0 or 1 for each bit of the line that `row` picks in each table, one table after another.
void find_outcomes(std::span<const OutcomeTable> tables, const float* row, std::uint8_t* outcomes);
void find_outcomes(std::span<const OutcomeTable> tables, const double* row, std::uint8_t* outcomes);

/// The number of values that `follow_outcomes` needs as working memory.
[[nodiscard]] std::size_t outcome_scratch(std::size_t trees);

/// Writes, at the start of `scratch`, the number in its tree of the leaf that the row reaches in each tree.
void follow_outcomes(const OutcomeForest& forest, const std::uint8_t* outcomes, std::uint32_t* scratch);

}  // namespace modelkeep::kernels
