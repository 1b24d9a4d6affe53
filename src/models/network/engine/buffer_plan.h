#pragma once

#include <cstddef>
#include <vector>

#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// Where the values of a plan lie in working memory. A value gives up its buffer once its last reader has
/// run, so a chain of any length needs two buffers, and a graph as many as it has values alive at once.
struct BufferPlan {
  /// For each value, where its buffer starts when a batch has one sample. With n samples, multiply by n.
  /// The answer has no buffer, because the last step writes straight to the result.
  std::vector<std::size_t> offsets;
  /// The size of all buffers together, likewise for one sample.
  std::size_t size = 0;
};

/// The input row gets a buffer only if `holds_input`; otherwise it is read where the caller has it.
/// Every offset is a multiple of `alignment`.
[[nodiscard]] BufferPlan plan_buffers(const Plan& plan, bool holds_input, std::size_t alignment);

}  // namespace modelkeep::network
