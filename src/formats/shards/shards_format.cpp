#include <algorithm>

#include "core/text.h"
#include "formats/format.h"
#include "formats/shards/shard_reader.h"

namespace modelkeep {
namespace {

Match match_index(const Source& source) {
  std::string head(text_of(source.head()));
  std::erase_if(head, [](unsigned char letter) { return letter <= ' '; });
  const bool named = source.path() && source.path()->filename().string().ends_with(shards::index_suffix);
  const bool fits =
      head.starts_with(R"({"weight_map":)") ||
      (head.starts_with(R"({"metadata":)") && head.find(R"("weight_map":)") != std::string::npos);
  if (fits) return Match::certain;
  return named && head.starts_with('{') ? Match::likely : Match::no;
}

std::unique_ptr<TensorReader> open_index(const Source& source, const LoadOptions& options) {
  return std::make_unique<shards::ShardReader>(source, options);
}

}  // namespace

/// It has no encoder, since shards are written as a layout of the format "safetensors".
Format shards_format() {
  return {.name = "shards", .match = match_index, .decode = decode_with<open_index>, .open = open_index};
}

}  // namespace modelkeep
