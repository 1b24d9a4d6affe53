#include "fuzz/index_target.h"

#include <filesystem>

#include "core/text.h"
#include "formats/safetensors/description.h"
#include "formats/shards/index.h"
#include "fuzz/exercise.h"

namespace modelkeep::fuzz {
namespace {

void read_index(std::span<const std::byte> text, bool recover) {
  const shards::Index index(Source(text, "index"), {}, recover);
  const std::filesystem::path folder = "/folder";
  for (const std::string& name : index.shards)
    require((folder / name).lexically_normal().parent_path() == folder && name != ".",
            "a shard is in the folder");
  for (std::size_t position = 0; position < index.shard_of.size(); ++position) {
    require(index.shard_of[position] < index.shards.size(), "each tensor has a shard");
    require(index.arrays.find(index.arrays.entries[position].name) == position, "each tensor is found");
  }
  if (!index.description) return;
  require(index.description->shard_checksums.size() == index.shards.size(), "each shard has a checksum");
  std::size_t used = 0;
  const auto any_tensor = [&](std::size_t /*position*/, bool /*needs_values*/) {
    ++used;
    return Tensor(std::vector<std::uint8_t>{});
  };
  (void)safetensors::read_fields(index.description->json, index.arrays, any_tensor, {}, Limits().nesting);
  require(used == index.shard_of.size(), "each tensor is used once");
}

}  // namespace

void read_shard_index(std::span<const std::byte> input) {
  for (const bool recover : {false, true}) attempt([&] { read_index(input, recover); });
  // A checksum that holds lets changes reach the description.
  if (!is_utf8(text_of(input))) return;
  const Record fields{{"a", Bytes()}, {"b", Bytes()}};
  const std::string sealed =
      shards::index_text(safetensors::FlatFields("record", fields), std::vector<std::size_t>{0, 1},
                         std::vector<std::string>{"one", "two"}, text_of(input));
  attempt([&] { read_index(bytes_of(sealed), false); });
}

}  // namespace modelkeep::fuzz
