#pragma once

#include <optional>
#include <string_view>

#include "formats/safetensors/description.h"
#include "io/byte_sink.h"
#include "modelkeep/record.h"

namespace modelkeep::safetensors {

/// Writes a portable file. Anything that it cannot hold is refused before the first byte.
/// Throws InvalidInput if a tensor changes meanwhile.
void write_portable(std::string_view kind, const Record& fields,
                    const std::optional<CheckpointInfo>& checkpoint, ByteSink& sink,
                    std::optional<std::uint64_t> version = {});

}  // namespace modelkeep::safetensors
