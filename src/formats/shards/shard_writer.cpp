// Cuts a model into shards. Each is a whole file of the kind `tensors`, which can be opened and verified on
// its own. Whatever else the model has, such as its kind and its single values, goes into the index.

#include "formats/shards/shard_writer.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "core/parse_number.h"
#include "core/text.h"
#include "formats/safetensors/array_writer.h"
#include "formats/safetensors/header_output.h"
#include "formats/safetensors/plain.h"
#include "formats/safetensors/writer.h"
#include "formats/shards/index.h"
#include "formats/shards/shard_folder.h"
#include "formats/shards/shard_progress.h"
#include "io/hex.h"
#include "modelkeep/error.h"

namespace modelkeep::shards {
namespace {

using safetensors::Array;
using safetensors::FlatFields;

/// As many as the five digits in a shard's name can count.
constexpr std::size_t most_shards = 99'999;

std::uint64_t parse_size(const std::string& text) {
  constexpr auto units = std::to_array<std::pair<std::string_view, double>>({{"", 1},
                                                                             {"b", 1},
                                                                             {"kb", 1e3},
                                                                             {"mb", 1e6},
                                                                             {"gb", 1e9},
                                                                             {"tb", 1e12},
                                                                             {"kib", 0x1p10},
                                                                             {"mib", 0x1p20},
                                                                             {"gib", 0x1p30},
                                                                             {"tib", 0x1p40}});
  const std::size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const std::string unit =
      ascii_lower(text.substr(std::min(text.find_first_not_of(' ', digits), text.size())));
  const double number = whole_text_as<double>(std::string_view(text).substr(0, digits)).value_or(0);
  for (const auto& [name, bytes] : units) {
    if (name == unit && number * bytes >= 1)
      return static_cast<std::uint64_t>(std::round(std::min(number * bytes, 0x1p63)));
  }
  throw InvalidInput(expected_found("a size such as 5GB, 500MiB or 1000000", in_quotes(text)),
                     {.field = "shard_size"});
}

/// For each array, its shard. Arrays keep their order and are never split, so a large one exceeds the size.
std::vector<std::size_t> assign_shards(const std::vector<Array>& arrays, std::uint64_t shard_size) {
  std::vector<std::size_t> shard_of;
  std::size_t shard = 0;
  std::uint64_t filled = 0;
  for (const Array& array : arrays) {
    if (filled > 0 && array.entry.size > 0 && filled + array.entry.size > shard_size) {
      ++shard;
      filled = 0;
    }
    filled += array.entry.size;
    shard_of.push_back(shard);
  }
  if (shard >= most_shards) {
    throw InvalidInput(fmt::format("this size makes {} shards, and there may be {}", shard + 1, most_shards),
                       {.field = "shard_size"});
  }
  return shard_of;
}

class ShardWriter {
 public:
  /// `flat` is the contents taken apart. Both must outlive the writer.
  ShardWriter(const Contents& contents, const FlatFields& flat, std::uint64_t shard_size,
              const SaveOptions& options)
      : contents_(contents),
        flat_(flat),
        plain_(options.plain),
        version_(safetensors::stated_version(options.version)),
        shard_of_(assign_shards(flat.arrays, shard_size)) {
    for (const Array& array : flat.arrays) total_ += array.entry.size;
  }

  [[nodiscard]] std::size_t count() const { return shard_of_.empty() ? 0 : shard_of_.back() + 1; }

  /// Call it for each shard in turn.
  void write(std::size_t shard, ByteSink& sink) {
    const auto [first, last] = std::ranges::equal_range(shard_of_, shard);
    const auto members = std::span(flat_.arrays)
                             .subspan(static_cast<std::size_t>(first - shard_of_.begin()),
                                      static_cast<std::size_t>(last - first));
    const Record fields = fields_of(members);
    FlatFields part(safetensors::tensors_kind, fields);
    part.arrays.assign(members.begin(), members.end());
    std::uint64_t size = 0;
    for (const Array& array : members) size += array.entry.size;

    const ShardProgress progress(done_, size, total_);
    std::string header;
    const auto make_header = [&] {
      return header = plain_ ? safetensors::plain_header(part)
                             : safetensors::portable_header(safetensors::tensors_kind, part, std::nullopt,
                                                            version_);
    };
    safetensors::write_arrays(contents_, part.arrays, make_header, sink);
    done_ += size;
    if (!plain_)
      checksums_.push_back(from_hex64(header.substr(safetensors::checksum_offset, hex64_digits)).value());
  }

  [[nodiscard]] std::string index(std::span<const std::string> names) const {
    return index_text(flat_, shard_of_, names,
                      plain_ ? "" : describe_shards(contents_.outline().kind(), flat_, checksums_));
  }

 private:
  /// A shard's own fields. They only serve to describe it, so any tensor will do for each array.
  [[nodiscard]] Record fields_of(std::span<const Array> members) const {
    Record tensors;
    const Tensor any(std::vector<std::uint8_t>{});
    for (const Array& array : members) tensors.set(array.entry.name, any);
    Record metadata;
    for (const auto& [key, text] : flat_.metadata) metadata.set(key, text);
    return {{std::string(safetensors::tensors_field), std::move(tensors)},
            {std::string(safetensors::metadata_field), std::move(metadata)}};
  }

  const Contents& contents_;
  const FlatFields& flat_;
  bool plain_;
  std::optional<std::uint64_t> version_;
  std::vector<std::size_t> shard_of_;
  std::vector<std::uint64_t> checksums_;
  std::uint64_t total_ = 0;
  std::uint64_t done_ = 0;
};

}  // namespace

void write_shards(const Contents& contents, const std::filesystem::path& path, const SaveOptions& options) {
  const std::uint64_t shard_size = parse_size(options.shard_size);
  const Contents written = options.plain ? safetensors::plain_contents(contents) : contents;
  const FlatFields flat = safetensors::flatten(written);
  ShardWriter writer(written, flat, shard_size, options);
  ShardFolder folder(path, options.durable);
  if (writer.count() <= 1 && !folder.needs_index()) {
    folder.replace_with_one_file([&](ByteSink& sink) { safetensors::write_file(written, options, sink); });
    return;
  }
  folder.replace(
      writer.count(), [&](std::size_t shard, ByteSink& sink) { writer.write(shard, sink); },
      [&](std::span<const std::string> names) { return writer.index(names); });
}

}  // namespace modelkeep::shards
