#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "io/byte_sink.h"

namespace modelkeep {

/// Replaces `path` with what `produce` writes, or throws and leaves it as it was. With `durable`, the new
/// file survives a power cut once this returns. An existing file keeps its mode and a symlink stays a link.
/// A device or pipe is written directly. The one error that comes after the replacement, a failure to sync
/// the folder, says so.
void write_atomically(const std::filesystem::path& path, bool durable, FunctionRef<void(ByteSink&)> produce);

/// Makes the names in `folder` survive a power cut. Throws IoError.
void sync_folder(const std::filesystem::path& folder);

/// If `file_name` is that of a temporary file, as a killed save may leave, the name it was meant to get.
[[nodiscard]] std::optional<std::string> intended_name(std::string_view file_name);

}  // namespace modelkeep
