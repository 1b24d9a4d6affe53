#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "models/tree/tree_nodes.h"

// Stored splits follow many rules: two comparisons, rounding to float32, values that count as zero or as
// missing, and sets of categories. Whatever the rules, a split with two children only cuts the number line
// into stretches that go to one child and the other in turn. This file works out those cuts, so that no
// kernel needs to know the rules.
namespace modelkeep {

struct BinarySplit {
  std::size_t feature = 0;
  std::size_t first = 0;          ///< The child for a value that is above an even number of `cuts`.
  std::size_t second = 0;         ///< The child for a value that is above an odd number.
  std::vector<double> cuts = {};  ///< Ascending and distinct, and compared with the input as it comes.
  bool missing_second = false;    ///< Whether NaN goes to `second`.
};

/// Describes the split `node` in `split`, whose memory is used again. Returns false for one that cannot be
/// described so, which is a categorical split with other than two children, or one that rounds to six
/// decimals.
[[nodiscard]] bool read_binary_split(const TreeNodes& nodes, std::size_t node, BinarySplit& split);

}  // namespace modelkeep
