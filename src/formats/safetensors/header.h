#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "formats/safetensors/container.h"
#include "io/source.h"

namespace modelkeep::safetensors {

/// Whether a file that starts with `head` is a safetensors file, even a damaged one.
[[nodiscard]] bool starts_like_safetensors(std::span<const std::byte> head);

/// A header that obeys the container's rules, fits the file's size and, if it has a checksum, matches it.
struct Header {
  /// Throws CorruptFile, or UnsupportedFormat for an unknown dtype or a header over `most_bytes`.
  Header(const Source& source, std::uint64_t most_bytes);
  Header(const Header&) = delete;
  Header& operator=(const Header&) = delete;
  ~Header() = default;

  /// In the header's order.
  std::vector<Entry> entries;
  /// Positions in `entries`, by name and by rising offset.
  std::unordered_map<std::string_view, std::size_t> by_name;
  std::vector<std::size_t> by_offset;
  /// All but our own two entries.
  std::optional<Metadata> metadata;
  /// Present in a portable file.
  std::optional<std::string> description;
  std::size_t data_start = 0;
};

}  // namespace modelkeep::safetensors
