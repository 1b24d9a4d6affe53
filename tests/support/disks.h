#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/file_system.h"

namespace modelkeep::testing {

/// Stands in for the file system while it lives. It does the real calls, except that it never waits for a
/// sync.
class TestDisk : public FileSystem {
 public:
  TestDisk() { replace_file_system(this); }
  ~TestDisk() override { replace_file_system(nullptr); }

  /// Runs before each call, and makes it fail by returning an errno.
  std::function<int(std::string_view call)> before = [](std::string_view) { return 0; };
  std::size_t longest_transfer = SIZE_MAX;
  /// Writes stop short at this many bytes, and then fail.
  std::size_t free_bytes = SIZE_MAX;
  bool has_unnamed_files = true;
  std::size_t bytes_written = 0;

  int open(const std::filesystem::path& path, int flags, mode_t mode) override;
  ssize_t read_at(int descriptor, std::uint64_t offset, std::span<std::byte> out) override;
  ssize_t write(int descriptor, std::span<const std::byte> bytes) override;
  int set_mode(int descriptor, mode_t mode) override;
  int set_attribute(int descriptor, const char* name, std::span<const std::byte> value) override;
  int lock(int descriptor, int operation) override;
  int sync(int descriptor) override;
  int close(int descriptor) override;
  int open_unnamed(const std::filesystem::path& folder, mode_t mode) override;
  int link(int descriptor, const std::filesystem::path& path) override;
  int rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  int remove(const std::filesystem::path& path) override;

 private:
  [[nodiscard]] bool fails(std::string_view call) const;
};

/// Fails call number `failing`, and every later one if `lasting`, which leaves what a kill would.
class FailingDisk final : public TestDisk {
 public:
  FailingDisk(std::size_t failing, bool lasting);

  /// False if there were too few calls to reach the one that fails.
  bool has_failed = false;
};

/// File names and their contents.
using FolderState = std::map<std::string, std::string>;

/// Knows what a power cut would leave of one folder, whose present content counts as synced.
class VolatileDisk final : public TestDisk {
 public:
  explicit VolatileDisk(std::filesystem::path folder);

  int sync(int descriptor) override;

  /// Unsynced data is dropped, and each name that changed since the folder's last sync may or may not have.
  [[nodiscard]] std::vector<FolderState> after_power_cut() const;

 private:
  [[nodiscard]] std::map<std::string, ino_t> names() const;
  void remember(const std::filesystem::path& file);

  std::filesystem::path folder_;
  std::map<std::string, ino_t> synced_names_;
  std::map<ino_t, std::string> synced_data_;
  /// Held open so that no inode number is used again.
  std::vector<std::ifstream> pinned_;
};

/// Runs `work` in a child process. At its call number `call` to `disk`, a timer is started that sends SIGKILL
/// `delay` nanoseconds later. Returns how many bytes the child had written when it died.
std::size_t kill_during(std::size_t call, long delay, const std::function<void(TestDisk&)>& work);

}  // namespace modelkeep::testing
