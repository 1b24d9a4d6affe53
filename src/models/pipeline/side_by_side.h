#pragma once

#include <cstddef>
#include <span>

#include "models/block.h"

namespace modelkeep::pipeline {

struct JoinedPart {
  /// f64 rows in either layout.
  Block block;
  /// Whether its cells of -0.0 become absent entries, like those of +0.0.
  bool drops_zeros = false;
};

/// The columns of all the parts, which have `rows` rows each, in one block. It is sparse if most of those
/// columns belong to sparse parts.
[[nodiscard]] Block side_by_side(std::span<const JoinedPart> parts, std::size_t rows,
                                 const BlockContext& context);

}  // namespace modelkeep::pipeline
