#include "formats/replaced_input.h"

#include <algorithm>

#include "formats/shards/index.h"
#include "formats/shards/shard_folder.h"
#include "formats/shards/shard_name.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

/// Whether the file is one of several shards, by its name.
bool has_other_shards(const fs::path& file) {
  const std::string name = file.filename().string();
  return shards::parse_shard_name(name) && name.find("-of-00001.") == std::string::npos;
}

bool is_shard_of(const Source& input, const fs::path& file) {
  const fs::path& path = *input.path();
  if (!path.filename().string().ends_with(shards::index_suffix) ||
      !is_same_place(folder_of(path), folder_of(file)) || !has_other_shards(file)) {
    return false;
  }
  return std::ranges::count(shards::Index(input, {}, false).shards, file.filename().string()) > 0;
}

}  // namespace

bool replaces_input(const Source& input, const fs::path& output, const SaveOptions& options) {
  if (!input.path()) return false;
  const fs::path& file = *input.path();
  if (options.shard_size.empty()) {
    if (is_shard_of(input, output))
      throw InvalidInput("this is a shard of the input; choose another name", {.file = output.string()});
    return is_same_place(file, output);
  }
  for (const fs::path& name : {file, is_url(file) ? file : follow_links(file).path}) {
    if (!shards::ShardFolder::replaces(output, name)) continue;
    if (has_other_shards(name)) {
      throw InvalidInput(
          "this is one shard, and the others would be removed; convert its folder, or choose another one",
          {.file = input.name()});
    }
    return true;
  }
  return false;
}

}  // namespace modelkeep
