#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::testing {

/// A path under tests/fixtures.
std::filesystem::path fixture_path(const std::filesystem::path& relative);
/// The files with this extension under a folder of tests/fixtures, at any depth, sorted. Throws if none.
std::vector<std::filesystem::path> fixture_files(const std::filesystem::path& folder,
                                                 std::string_view extension);

Bytes read_bytes(const std::filesystem::path& path);
std::string read_text(const std::filesystem::path& path);
Value read_json(const std::filesystem::path& path);
void write_bytes(const std::filesystem::path& path, std::span<const std::byte> bytes);
void write_text(const std::filesystem::path& path, std::string_view text);

/// An empty folder that goes when this does.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::filesystem::path operator/(const std::filesystem::path& name) const {
    return path_ / name;
  }
  /// The names of the entries, sorted.
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace modelkeep::testing
