#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace modelkeep {

/// The system calls that move a file's bytes or names. Tests override them to fill the disk or cut the power.
/// Each returns what its system call does: a negative number, with errno set, on failure.
class FileSystem {
 public:
  FileSystem() = default;
  FileSystem(const FileSystem&) = delete;
  FileSystem& operator=(const FileSystem&) = delete;
  virtual ~FileSystem() = default;

  virtual int open(const std::filesystem::path& path, int flags, mode_t mode);
  virtual ssize_t read_at(int descriptor, std::uint64_t offset, std::span<std::byte> out);
  /// Unlike the others, it fails with EINTR if a signal interrupts it, so that the caller can cancel.
  virtual ssize_t write(int descriptor, std::span<const std::byte> bytes);
  virtual ssize_t write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes);
  virtual int reserve(int descriptor, std::uint64_t size);
  /// Starts writing a range to the disk, without waiting. It promises nothing.
  virtual void start_writeback(int descriptor, std::uint64_t offset, std::uint64_t size);
  virtual int set_owner(int descriptor, uid_t user, gid_t group);
  virtual int set_mode(int descriptor, mode_t mode);
  virtual int set_attribute(int descriptor, const char* name, std::span<const std::byte> value);
  /// As flock.
  virtual int lock(int descriptor, int operation);
  virtual int sync(int descriptor);
  virtual int close(int descriptor);
  /// Opens a new file in `folder` to write and read. It has no name until `link` gives it one, and so
  /// vanishes if its process dies.
  virtual int open_unnamed(const std::filesystem::path& folder, mode_t mode);
  virtual int link(int descriptor, const std::filesystem::path& path);
  virtual int rename(const std::filesystem::path& from, const std::filesystem::path& to);
  virtual int remove(const std::filesystem::path& path);
};

[[nodiscard]] FileSystem& file_system();
/// Sends every thread's calls to `replacement`, or to the real system if that is null.
void replace_file_system(FileSystem* replacement);

/// Throws IoError with the reason that errno holds.
[[noreturn]] void throw_errno(std::string_view action, const std::string& file);

/// Whether a call that failed with this errno is one that the file system, or a sandbox, does not offer.
[[nodiscard]] bool is_unsupported(int error);

/// Owns an open file; a negative number stands for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) noexcept : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] explicit operator bool() const noexcept { return number_ >= 0; }
  [[nodiscard]] int get() const noexcept { return number_; }
  [[nodiscard]] int release() noexcept { return std::exchange(number_, -1); }

 private:
  int number_;
};

/// A second descriptor for the same open file, which shares its position. Empty, with errno set, on failure.
[[nodiscard]] Descriptor duplicate(int descriptor);

}  // namespace modelkeep
