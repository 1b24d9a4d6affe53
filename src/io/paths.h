#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

/// What a user's path stands for. Most name a file, but some name a descriptor of this process, and some are
/// URLs, which the operating system would take for a folder with a colon in its name.
namespace modelkeep {

/// Whether `path` is a URL such as "s3://bucket/model". That includes "s3:/bucket/model", which is what
/// Python's pathlib makes of it, unless there really is a folder named "s3:".
[[nodiscard]] bool is_url(const std::filesystem::path& path);
/// Throws IoError if it is one. The message reads "this is a URL, and REASON".
void refuse_url(const std::filesystem::path& path, std::string_view reason);

/// The folder that holds `path`, which is "." for a bare name.
[[nodiscard]] std::filesystem::path folder_of(const std::filesystem::path& path);

/// Whether two paths lead to one file or folder. Of URLs only the spelling is known, whatever its slashes.
[[nodiscard]] bool is_same_place(const std::filesystem::path& first, const std::filesystem::path& second);

/// Where a chain of symlinks ends.
struct LinkTarget {
  /// It need not exist.
  std::filesystem::path path;
  /// Whether `path` is the entry under /proc or /dev of a file that some process has open. The chain stops
  /// there: the file's own name, if it has one, says nothing of that process's position in it.
  bool is_open_file = false;
  /// If that process is this one, the descriptor: 1 for /dev/stdout, N for /dev/fd/N.
  std::optional<int> descriptor = {};
};

/// A loop of symlinks ends at one of its links, so that opening the result reports it.
[[nodiscard]] LinkTarget follow_links(std::filesystem::path path);

}  // namespace modelkeep
