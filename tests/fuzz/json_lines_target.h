#pragma once

#include <cstddef>
#include <span>

namespace modelkeep::fuzz {

/// Reads the bytes as JSON Lines, runs no model, and checks that what is written reads back the same. The
/// input's size chooses the keys that are wanted. Returns whether any row was read.
bool read_json_lines(std::span<const std::byte> input);

}  // namespace modelkeep::fuzz
