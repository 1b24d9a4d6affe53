#include <algorithm>

#include "formats/format.h"
#include "formats/safetensors/plain.h"
#include "formats/safetensors/reader.h"
#include "formats/safetensors/writer.h"
#include "formats/shards/shard_writer.h"

namespace modelkeep {
namespace {

constexpr std::string_view extension = ".safetensors";

/// Whether the bytes could be the start of a header's length: a multiple of 8 that is far below 2^24.
/// Lengths whose first byte is below 128 are left out, since small headerless models begin that way too.
bool starts_like_header_length(std::span<const std::byte> bytes) {
  constexpr std::size_t significant = 3;
  if (bytes.size() <= significant) return false;
  const auto first = std::to_integer<unsigned>(bytes[0]);
  return first >= 128 && first % 8 == 0 &&
         std::ranges::all_of(bytes.subspan(significant), [](std::byte byte) { return byte == std::byte{0}; });
}

Match match(const Source& source) {
  if (safetensors::starts_like_safetensors(source.head())) return Match::certain;
  if (source.size() > safetensors::prefix_bytes) return Match::no;
  // A file that is cut off before its header has only its name and its first bytes to go by.
  const bool named = source.path() && source.path()->extension() == extension;
  return named || starts_like_header_length(source.head()) ? Match::likely : Match::no;
}

std::unique_ptr<TensorReader> open_file(const Source& source, const LoadOptions& options) {
  return std::make_unique<safetensors::Reader>(source, options.limits, options.recover);
}

}  // namespace

Format safetensors_format() {
  return {.name = safetensors::format_name,
          .extension = extension,
          .match = match,
          .decode = decode_with<open_file>,
          .encode = encode_with<safetensors::write_file>,
          .open = open_file,
          .encode_contents = safetensors::write_file,
          .holds_weights = true,
          .holds_notes = true,
          .lost_if_plain = safetensors::lost_in_plain_file,
          .write_shards = shards::write_shards};
}

}  // namespace modelkeep
