#pragma once

#include <cstddef>
#include <span>

namespace modelkeep::fuzz {

// A checksum or a stated length stops nearly every random change before it reaches the code behind. Someone
// who forges a file puts them right, and so do these. Each takes any bytes, and does what it can.

/// The length and the checksum of the header.
void repair_safetensors(std::span<std::byte> file);
/// The length of the header.
void repair_npy(std::span<std::byte> file);
/// The CRC of each entry.
void repair_zip(std::span<std::byte> file);

}  // namespace modelkeep::fuzz
