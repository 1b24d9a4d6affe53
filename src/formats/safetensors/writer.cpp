#include "formats/safetensors/writer.h"

#include "formats/safetensors/array_writer.h"
#include "formats/safetensors/header_output.h"

namespace modelkeep::safetensors {

void write_portable(const Contents& contents, ByteSink& sink, std::optional<std::uint64_t> version) {
  FlatFields flat = flatten(contents);
  const auto make_header = [&] {
    return portable_header(contents.outline().kind(), flat, contents.checkpoint(), version);
  };
  write_arrays(contents, flat.arrays, make_header, sink);
}

}  // namespace modelkeep::safetensors
