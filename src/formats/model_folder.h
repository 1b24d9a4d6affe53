#pragma once

#include <filesystem>

#include "io/source.h"

namespace modelkeep {

/// `Source::open`, but a folder stands for the model file or the index of shards that it holds, under the
/// names that Hugging Face's libraries use. Throws IoError, as for any folder, if there is none.
[[nodiscard]] Source open_file_or_folder(const std::filesystem::path& path);

/// Returns `read(source)` for the model in the file or folder at `path`, and starts again if that throws
/// SourceReplaced.
template <class Read>
auto with_source(const std::filesystem::path& path, const Read& read) {
  constexpr int max_attempts = 100;
  for (int attempt = 1;; ++attempt) {
    try {
      return read(open_file_or_folder(path));
    } catch (const SourceReplaced&) {
      if (attempt == max_attempts) throw;
    }
  }
}

}  // namespace modelkeep
