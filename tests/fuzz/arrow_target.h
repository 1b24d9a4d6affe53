#pragma once

#include <cstddef>
#include <span>

namespace modelkeep::fuzz {

/// Reads an Arrow column whose buffers have the sizes that Arrow asks for, and any contents. The first three
/// bytes choose its type, its length and its offset.
void read_arrow_column(std::span<const std::byte> input);

}  // namespace modelkeep::fuzz
