#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace modelkeep::shards {

inline constexpr std::string_view shard_extension = ".safetensors";

/// Whether the name means a file in the index's own folder, on a disk and at the end of a URL alike.
[[nodiscard]] bool is_simple_name(std::string_view name);

/// The parts of "STEM-00001-of-00003.safetensors". A spare name has a dot and 16 hex digits before the
/// extension.
struct ShardName {
  std::string stem;
  bool is_spare = false;
};

/// Nothing for a name of any other form.
[[nodiscard]] std::optional<ShardName> parse_shard_name(std::string_view name);

}  // namespace modelkeep::shards
