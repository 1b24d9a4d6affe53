// Writes the text that index.cpp reads.

#include <fmt/format.h>

#include "core/text.h"
#include "formats/shards/index.h"
#include "io/checksum.h"
#include "io/hex.h"
#include "io/json_text.h"

namespace modelkeep::shards {

std::string describe_shards(std::string_view kind, const safetensors::FlatFields& flat,
                            std::span<const std::uint64_t> shard_checksums) {
  std::string out = fmt::format(R"({{"version":{},"kind":)", index_version);
  append_json_string(out, kind);
  out += R"(,"shards":[)";
  for (const std::uint64_t checksum : shard_checksums) {
    if (out.back() != '[') out += ',';
    append_json_string(out, to_hex64(checksum));
  }
  out += fmt::format(R"(],"arrays":{},"metadata":{{)", flat.arrays.size());
  for (const auto& [key, text] : flat.metadata) {
    if (out.back() != '{') out += ',';
    append_json_string(out, key);
    append_json_string(out += ':', text);
  }
  return out + R"(},"fields":)" + flat.fields_json + '}';
}

std::string index_text(const safetensors::FlatFields& flat, std::span<const std::size_t> shard_of,
                       std::span<const std::string> shards, std::string_view description) {
  std::uint64_t total = 0;
  for (const safetensors::Array& array : flat.arrays) total += array.entry.size;
  std::string out =
      fmt::format("{{\n  \"metadata\": {{\n    \"total_size\": {}\n  }},\n  \"weight_map\": {{", total);
  for (std::size_t i = 0; i < flat.arrays.size(); ++i) {
    append_json_string(out += i == 0 ? "\n    " : ",\n    ", flat.arrays[i].entry.name);
    append_json_string(out += ": ", shards[shard_of[i]]);
  }
  out += "\n  }";
  if (!description.empty()) {
    out += fmt::format(",\n  \"{}\": \"{}\",\n  \"{}\": ", safetensors::checksum_key,
                       to_hex64(checksum_of(bytes_of(description))), safetensors::description_key);
    append_json_string(out, description);
  }
  out += "\n}\n";
  safetensors::check_header_size(out.size());
  return out;
}

}  // namespace modelkeep::shards
