#pragma once

#include <filesystem>

#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep {

/// Whether a save to `output` replaces or removes the file that `input` has open, by whatever path. Throws
/// InvalidInput if it would take the place of a sharded model's other shards, or of one of the input's own.
[[nodiscard]] bool replaces_input(const Source& input, const std::filesystem::path& output,
                                  const SaveOptions& options);

}  // namespace modelkeep
