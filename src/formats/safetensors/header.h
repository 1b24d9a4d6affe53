#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "formats/safetensors/container.h"
#include "io/source.h"

namespace modelkeep::safetensors {

struct ParsedJson;

/// How a refusal ends if the `recover` option would open the file.
inline constexpr std::string_view way_out =
    "`modelkeep convert --plain` (or the `recover` option) recovers the arrays and says which are unverified";

/// Whether a file that starts with `head` is a safetensors file, even a damaged one.
[[nodiscard]] bool starts_like_safetensors(std::span<const std::byte> head);

/// A header that obeys the container's rules, fits the file's size and, if it has a checksum, matches it.
struct Header {
  /// Throws CorruptFile, or UnsupportedFormat for an unknown dtype or a header over `max_bytes`.
  /// With `recover`, a file whose checksum or description does not belong to it is read as a plain one.
  Header(const Source& source, std::uint64_t max_bytes, bool recover = false);

  /// For the arrays of several files. Fill in `entries`, and then call `index_names`.
  Header() = default;

  /// Prepares `find`. If a name appears twice, this returns one of its positions.
  [[nodiscard]] std::optional<std::size_t> index_names();
  /// The position in `entries` of the one with that name. The position `guess` is tried first.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name, std::size_t guess = 0) const;

  /// In the header's order.
  std::vector<Entry> entries;
  /// Positions in `entries`, by rising offset.
  std::vector<std::size_t> by_offset;
  /// Each name's hash and position, sorted.
  std::vector<std::pair<std::size_t, std::size_t>> by_hash;
  /// The metadata, without the checksum and the description.
  std::optional<Metadata> metadata;
  /// Only a portable file has one. Whether it is JSON at all is left for Description to say.
  std::shared_ptr<const ParsedJson> description;
  /// Set only if `recover` was needed: what was left of the description, which may be nothing.
  std::optional<std::string> stale_description;
  /// The offset in the file of the first byte after the header.
  std::size_t data_start = 0;
};

}  // namespace modelkeep::safetensors
