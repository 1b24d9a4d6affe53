#pragma once

#include <cstddef>
#include <span>

namespace modelkeep::fuzz {

/// Reads the input as the index of a sharded model, and as the description inside one.
void read_shard_index(std::span<const std::byte> input);

}  // namespace modelkeep::fuzz
