#include "formats/safetensors/header_output.h"

#include <cstring>

#include "core/sizes.h"
#include "core/text.h"
#include "formats/safetensors/short_fields.h"
#include "io/checksum.h"
#include "io/hex.h"
#include "io/json_text.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace modelkeep::safetensors {
namespace {

/// A portable file's data starts on a cache line, in the file and so also in a mapping of it.
constexpr std::size_t portable_alignment = 64;
constexpr std::size_t plain_alignment = 8;

/// Starts the next member of the object that `out` ends in.
void append_key(std::string& out, std::string_view key) {
  if (out.back() != '{') out += ',';
  append_json_string(out, key);
  out += ':';
}

void append_checksums(std::string& out, const FlatFields& flat, std::uint64_t version) {
  if (version == short_version) {
    out += '"';
    for (const Array& array : flat.arrays) out += to_hex64(array.entry.checksum.value_or(0));
    out += '"';
    return;
  }
  out += '{';
  for (const Array& array : flat.arrays) {
    append_key(out, array.entry.name);
    append_json_string(out, to_hex64(array.entry.checksum.value_or(0)));
  }
  out += '}';
}

void append_metadata(std::string& out, const Metadata& metadata) {
  for (const auto& [key, text] : metadata) {
    append_key(out, key);
    append_json_string(out, text);
  }
  out += '}';
}

/// Lists the arrays, closes the header, pads it and fills in its length.
void finish_header(std::string& out, const FlatFields& flat, std::size_t alignment) {
  for (const Array& array : flat.arrays) {
    const Entry& entry = array.entry;
    append_key(out, entry.name);
    out += R"({"dtype":")";
    out += dtype_code(entry.dtype);
    out += R"(","shape":)";
    append_shape(out, entry.shape);
    out += R"(,"data_offsets":[)";
    append_json_integer(out, entry.offset);
    out += ',';
    append_json_integer(out, entry.offset + entry.size);
    out += "]}";
  }
  out += '}';
  out.resize(ceil_div(out.size(), alignment) * alignment, ' ');
  const std::uint64_t length = out.size() - prefix_bytes;
  std::memcpy(out.data(), &length, prefix_bytes);
}

std::string header_around(std::string_view description, const FlatFields& flat) {
  std::string out(prefix_bytes, '\0');
  out.reserve(3 * description.size());
  out += portable_opening;
  out.append(hex64_digits, '0');
  out += description_opening;
  append_json_string(out, description);
  append_metadata(out, flat.metadata);
  finish_header(out, flat, portable_alignment);
  return out;
}

}  // namespace

std::optional<std::uint64_t> stated_version(std::string_view version) {
  if (version.empty()) return std::nullopt;
  for (const std::uint64_t known : {portable_version, short_version}) {
    if (version == std::to_string(known)) return known;
  }
  throw UnsupportedFormat(expected_found("1 or 2", in_quotes(version)), {.field = "version"});
}

std::string describe(std::string_view kind, const FlatFields& flat,
                     const std::optional<CheckpointInfo>& checkpoint, std::uint64_t version) {
  std::string out = R"({"version":)";
  append_json_integer(out, version);
  out += R"(,"kind":)";
  append_json_string(out, kind);
  if (checkpoint) {
    out += R"(,"checkpoint":{"step":)";
    append_json_integer(out, checkpoint->step);
    if (checkpoint->metric) append_double(out += R"(,"metric":)", *checkpoint->metric);
    out += '}';
  }
  out += R"(,"fields":)";
  if (version == short_version) {
    append_short_fields(out, flat);
  } else {
    out += flat.fields_json;
  }
  append_checksums(out += R"(,"checksums":)", flat, version);
  out += '}';
  return out;
}

std::string portable_header(std::string_view kind, const FlatFields& flat,
                            const std::optional<CheckpointInfo>& checkpoint,
                            std::optional<std::uint64_t> version) {
  std::string out = header_around(describe(kind, flat, checkpoint, version.value_or(portable_version)), flat);
  if (!version && out.size() - prefix_bytes > hub_header_bytes) {
    std::string shorter = header_around(describe(kind, flat, checkpoint, short_version), flat);
    if (shorter.size() - prefix_bytes <= hub_header_bytes ||
        out.size() - prefix_bytes > Limits().header_bytes)
      out = std::move(shorter);
  }
  check_header_size(out.size() - prefix_bytes);
  out.replace(checksum_offset, hex64_digits, to_hex64(checksum_of(bytes_of(out))));
  return out;
}

std::string plain_header(const FlatFields& flat) {
  std::string out(prefix_bytes, '\0');
  out += '{';
  if (!flat.metadata.empty()) {
    append_key(out, metadata_key);
    append_metadata(out += '{', flat.metadata);
  }
  finish_header(out, flat, plain_alignment);
  check_header_size(out.size() - prefix_bytes);
  return out;
}

}  // namespace modelkeep::safetensors
