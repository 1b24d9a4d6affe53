#pragma once

#include <utility>

#include "core/buffer.h"
#include "models/classical/blocks.h"

namespace modelkeep {

/// `map_rows` for a transform that leaves absent entries absent. `function` gets sparse blocks, and writes a
/// new value for each of their entries.
[[nodiscard]] inline SparseBlock map_entries(const SparseBlock& rows, const AcceptedValues& accepted,
                                             BlockFunction function) {
  TensorBuffer<double> out({rows.values().size()});
  for_each_block(rows, {.accepted = accepted, .takes_sparse = true},
                 [&](const RowBlock& block) { function(block, out.data() + rows.start(block.first)); });
  return rows.with_values(std::move(out).finish());
}

}  // namespace modelkeep
