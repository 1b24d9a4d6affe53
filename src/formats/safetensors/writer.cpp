#include "formats/safetensors/writer.h"

#include "formats/safetensors/array_writer.h"
#include "formats/safetensors/header_output.h"
#include "formats/safetensors/plain.h"

namespace modelkeep::safetensors {

void write_portable(const Contents& contents, ByteSink& sink, std::optional<std::uint64_t> version) {
  FlatFields flat = flatten(contents);
  const auto make_header = [&] {
    return portable_header(contents.outline().kind(), flat, contents.checkpoint(), version);
  };
  write_arrays(contents, flat.arrays, make_header, sink);
}

void write_file(const Contents& contents, const SaveOptions& options, ByteSink& sink) {
  if (!options.plain) return write_portable(contents, sink, stated_version(options.version));
  const Contents plain = plain_contents(contents);
  FlatFields flat = flatten(plain);
  // With no metadata, there is no need to add "format" either.
  if (!plain.outline().fields().contains(metadata_field)) flat.metadata.clear();
  write_arrays(plain, flat.arrays, [&] { return plain_header(flat); }, sink);
}

}  // namespace modelkeep::safetensors
