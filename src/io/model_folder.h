#pragma once

#include <filesystem>

namespace modelkeep {

class Source;

/// `Source::open`, but a folder stands for the model file or the index of shards that it holds, under the
/// names that Hugging Face's libraries use. Throws IoError, as for any folder, if there is none.
[[nodiscard]] Source open_file_or_folder(const std::filesystem::path& path);

}  // namespace modelkeep
