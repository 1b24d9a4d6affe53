#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <system_error>
#include <vector>

/// Making folders, looking into them and removing files, for local paths and URLs alike.
namespace modelkeep {

/// `other` is a pipe, a device, or a local path that cannot be looked at.
enum class EntryType : std::uint8_t { absent, file, folder, other };

/// What a path leads to. Throws IoError if a URL's store does not answer, which is never taken for absence.
[[nodiscard]] EntryType entry_type(const std::filesystem::path& path);

/// Whether anything has this name, be it only a link that leads nowhere. Throws as `entry_type` does.
[[nodiscard]] bool is_name_taken(const std::filesystem::path& path);

/// The names of the files in a folder, in no order. A local one that cannot be looked at is among them, so
/// that it is reported rather than passed over. Throws IoError.
[[nodiscard]] std::vector<std::string> names_in(const std::filesystem::path& folder);

/// Returns why the file could not be removed. One that is absent already is no failure.
[[nodiscard]] std::error_code remove_file(const std::filesystem::path& path);

/// Creates the folder and its parents so that they survive a power cut, and returns its absolute path. A URL
/// is returned as it is.
[[nodiscard]] std::filesystem::path create_durably(const std::filesystem::path& folder);

}  // namespace modelkeep
