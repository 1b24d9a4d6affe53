#pragma once

#include <filesystem>

#include "formats/contents.h"
#include "modelkeep/file.h"

namespace modelkeep::shards {

/// Saves the contents as shards of `options.shard_size`, in the folder that `path` is or, as an index, lies
/// in. A model that fits one shard becomes the single file "model.safetensors", unless the path is an index.
void write_shards(const Contents& contents, const std::filesystem::path& path, const SaveOptions& options);

}  // namespace modelkeep::shards
