#include "fuzz/index_target.h"

#include <filesystem>

#include "core/text.h"
#include "formats/safetensors/description.h"
#include "formats/shards/index.h"
#include "formats/shards/shard_name.h"
#include "fuzz/exercise.h"
#include "support/files.h"

namespace modelkeep::fuzz {
namespace {

void read_index(Input text, bool recover) {
  const shards::Index index(Source(text, "index"), {}, recover);
  const std::filesystem::path folder = "/folder";
  for (const std::string& name : index.shards) {
    (void)shards::parse_shard_name(name);
    require((folder / name).lexically_normal().parent_path() == folder && name != ".",
            "a shard is in the folder");
  }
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

bool parse_shard_index(Input input) {
  if (!text_of(input).starts_with(R"({"version")") || !is_utf8(text_of(input)))
    return attempt([&] { read_index(input, one_of(input, {false, true})); });
  // A checksum that holds lets changes reach the description.
  static const Record fields{{"a", Bytes()}, {"b", Bytes()}};
  static const safetensors::FlatFields flat("record", fields);
  const std::string sealed = shards::index_text(flat, std::vector<std::size_t>{0, 1},
                                                std::vector<std::string>{"one", "two"}, text_of(input));
  return attempt([&] { read_index(bytes_of(sealed), false); });
}

void run_shard_index(Input input) {
  static const testing::ScratchFolder folder;
  if (folder.names().empty()) std::filesystem::copy(testing::fixture_path("shards/v1"), folder.path());
  const std::filesystem::path index = folder / "model.safetensors.index.json";
  testing::write_bytes(index, input);
  for (const bool recover : {false, true}) {
    std::optional<Model> model;
    if (attempt([&] { model = load(index, {.recover = recover}); })) return exercise(*model);
  }
}

}  // namespace modelkeep::fuzz
