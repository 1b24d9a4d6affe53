#pragma once

// Makes all the bytes of a file that come before the data: the length, the JSON and its padding. A header's
// length does not depend on the values of the arrays' checksums, and one that is not yet known counts as 0.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/safetensors/description.h"
#include "formats/safetensors/flat_fields.h"

namespace modelkeep::safetensors {

/// The longest header that huggingface_hub reads.
inline constexpr std::size_t hub_header_bytes = 25'000'000;

/// The number in SaveOptions::version, or nothing if that is empty. Throws UnsupportedFormat for any other.
[[nodiscard]] std::optional<std::uint64_t> stated_version(std::string_view version);

/// With no `version`, this is version 1, unless only version 2 stays within huggingface_hub's limit or ours.
[[nodiscard]] std::string portable_header(std::string_view kind, const FlatFields& flat,
                                          const std::optional<CheckpointInfo>& checkpoint,
                                          std::optional<std::uint64_t> version);

/// A header with none of modelkeep's entries, laid out as the safetensors library does it.
[[nodiscard]] std::string plain_header(const FlatFields& flat);

/// The JSON text that a portable header holds under the key "modelkeep".
[[nodiscard]] std::string describe(std::string_view kind, const FlatFields& flat,
                                   const std::optional<CheckpointInfo>& checkpoint, std::uint64_t version);

}  // namespace modelkeep::safetensors
