#pragma once

#include <cstdint>
#include <optional>

#include "formats/contents.h"
#include "io/byte_sink.h"
#include "modelkeep/file.h"

namespace modelkeep::safetensors {

/// Writes a portable file. Anything that it cannot hold is refused before the first byte.
/// Throws InvalidInput if a tensor changes meanwhile.
void write_portable(const Contents& contents, ByteSink& sink, std::optional<std::uint64_t> version = {});

/// Writes a portable file of the version that the options state, or a plain one if they ask for that.
void write_file(const Contents& contents, const SaveOptions& options, ByteSink& sink);

}  // namespace modelkeep::safetensors
