#include "formats/safetensors/recovery.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/buffer.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/chunks.h"
#include "formats/safetensors/description.h"
#include "formats/safetensors/json_input.h"
#include "io/hex.h"

namespace modelkeep::safetensors {
namespace {

/// What can still be read of a description that may itself be damaged.
struct Remains {
  explicit Remains(const Header& header) : checksums(header.entries.size()) {
    simdjson::dom::parser parser;
    const auto root = parser.parse(header.stale_description.value());
    only_arrays = json_as<std::string_view>(root["kind"]) == tensors_kind;
    if (const auto named = json_as<simdjson::dom::object>(root["checksums"])) {
      for (const auto [name, digits] : *named) {
        if (const auto entry = header.find(name)) {
          checksums[*entry] = from_hex64(json_as<std::string_view>(digits).value_or(""));
        } else {
          missing.push_back(in_quotes(name));
        }
      }
    }
    // Version 2 lists them without names, so they only help if the arrays have kept their order.
    const std::string_view digits = json_as<std::string_view>(root["checksums"]).value_or("");
    for (std::size_t i = 0; i < std::min(checksums.size(), digits.size() / hex64_digits); ++i)
      checksums[i] = from_hex64(digits.substr(i * hex64_digits, hex64_digits));
  }

  /// For each of the header's entries.
  std::vector<std::optional<std::uint64_t>> checksums;
  std::vector<std::string> missing;
  bool only_arrays = false;
};

Chunks hash_arrays(const Source& source, const Header& header) {
  std::vector<const Entry*> entries;
  entries.reserve(header.entries.size());
  for (const Entry& entry : header.entries) entries.push_back(&entry);
  Chunks chunks(entries);
  chunks.for_each_batch(source.size() - header.data_start, [&](std::span<Chunk> batch) {
    const auto scratch = allocate(std::ranges::max(batch, {}, &Chunk::size).size);
    for (Chunk& chunk : batch) {
      const Entry& entry = header.entries[chunk.entry];
      source.read_at(header.data_start + entry.offset + chunk.offset, {scratch.get(), chunk.size});
      chunk.examine(entry.dtype, scratch.get(), true);
    }
  });
  return chunks;
}

}  // namespace

void warn_of_recovery(const Source& source, const Header& header) {
  const Remains remains(header);
  const Chunks chunks = hash_arrays(source, header);
  std::vector<std::string> unverified;
  for (std::size_t i = 0; i < header.entries.size(); ++i) {
    if (remains.checksums[i] != chunks.checksum(i)) unverified.push_back(in_quotes(header.entries[i].name));
  }

  std::string message = fmt::format(
      "{}{}the header was rewritten by another program or is damaged, so names, dtypes, shapes and metadata "
      "are unverified; the data of {} of {} has the checksum that modelkeep stored",
      source.name(), source.name().empty() ? "" : ": ", header.entries.size() - unverified.size(),
      counted(header.entries.size(), "array"));
  if (!unverified.empty())
    message += "; unverified, as changed, added, moved or damaged: " + listing(unverified, "and");
  if (!remains.missing.empty()) message += "; no longer in the file: " + listing(remains.missing, "and");
  if (!remains.only_arrays) message += "; values other than arrays are not recovered";
  warn(message);
}

}  // namespace modelkeep::safetensors
