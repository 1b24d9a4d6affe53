#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace modelkeep::text {

/// MurmurHash3 in its 32-bit form, with the seed 0, read as a signed number.
[[nodiscard]] inline std::int32_t murmur_hash(std::string_view bytes) {
  static_assert(std::endian::native == std::endian::little);
  const auto scrambled = [](std::uint32_t word) { return std::rotl(word * 0xcc9e2d51U, 15) * 0x1b873593U; };
  std::uint32_t hash = 0;
  std::size_t at = 0;
  for (; at + 4 <= bytes.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, bytes.data() + at, 4);
    hash = (std::rotl(hash ^ scrambled(word), 13) * 5) + 0xe6546b64U;
  }
  std::uint32_t rest = 0;
  for (std::size_t end = bytes.size(); end > at; --end)
    rest = (rest << 8U) | static_cast<std::uint8_t>(bytes[end - 1]);
  hash ^= scrambled(rest) ^ static_cast<std::uint32_t>(bytes.size());
  hash = (hash ^ (hash >> 16U)) * 0x85ebca6bU;
  hash = (hash ^ (hash >> 13U)) * 0xc2b2ae35U;
  return static_cast<std::int32_t>(hash ^ (hash >> 16U));
}

}  // namespace modelkeep::text
