#pragma once

// A sharded model is a folder of files that each hold some of its arrays, and an index: a JSON file whose
// `weight_map` says which shard holds which array. That much is Hugging Face's convention. An index that
// modelkeep writes has two more entries, as a portable file has: a description, which gives the model's kind,
// its fields and the header checksum of each shard, and the checksum of that description.
//
// Reading goes through index.h and shard_reader.h, and writing through shard_writer.h and shard_folder.h.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/safetensors/flat_fields.h"
#include "formats/safetensors/header.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::shards {

inline constexpr std::string_view index_suffix = ".index.json";
inline constexpr std::uint64_t index_version = 1;

/// What an index that modelkeep wrote says besides the weight map.
struct IndexDescription {
  std::string kind;
  /// The header checksum of each of the index's `shards`.
  std::vector<std::uint64_t> shard_checksums;
  /// The whole description, from which `safetensors::read_fields` takes the fields.
  std::string json;
};

/// An index whose form and checksum have been checked. It has not been compared with the shards.
struct Index {
  /// Throws CorruptFile, or UnsupportedFormat for what is past the limits or too new. With `recover`, entries
  /// of modelkeep's that do not fit are passed over with a warning.
  Index(const Source& source, const Limits& limits, bool recover);

  /// The arrays' names in the order of the weight map, and the metadata to which the description refers.
  safetensors::Header arrays;
  /// For each array, the position of its file in `shards`.
  std::vector<std::size_t> shard_of;
  /// The files' names, sorted. None can lead out of the index's folder.
  std::vector<std::string> shards;
  std::optional<IndexDescription> description;
};

/// The description of an index. `shard_checksums` are in the order of the shards' names.
[[nodiscard]] std::string describe_shards(std::string_view kind, const safetensors::FlatFields& flat,
                                          std::span<const std::uint64_t> shard_checksums);

/// The text of an index, in which array i is in the file `shards[shard_of[i]]`. With an empty `description`,
/// it has none of modelkeep's entries.
[[nodiscard]] std::string index_text(const safetensors::FlatFields& flat,
                                     std::span<const std::size_t> shard_of,
                                     std::span<const std::string> shards, std::string_view description);

}  // namespace modelkeep::shards
