#include "io/file_system.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>

#include "modelkeep/error.h"

namespace modelkeep {
namespace {

std::atomic<FileSystem*> replacement_in_use = nullptr;

template <class Call>
auto until_uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

}  // namespace

int FileSystem::open(const std::filesystem::path& path, int flags, mode_t mode) {
  return until_uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC | O_NOCTTY, mode); });
}

ssize_t FileSystem::read_at(int descriptor, std::uint64_t offset, std::span<std::byte> out) {
  return until_uninterrupted(
      [&] { return ::pread(descriptor, out.data(), out.size(), static_cast<off_t>(offset)); });
}

ssize_t FileSystem::write(int descriptor, std::span<const std::byte> bytes) {
  return ::write(descriptor, bytes.data(), bytes.size());
}

ssize_t FileSystem::write_at(int descriptor, std::uint64_t offset, std::span<const std::byte> bytes) {
  return until_uninterrupted(
      [&] { return ::pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(offset)); });
}

int FileSystem::reserve(int descriptor, std::uint64_t size) {
  return until_uninterrupted(
      [&] { return ::fallocate(descriptor, FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size)); });
}

void FileSystem::start_writeback(int descriptor, std::uint64_t offset, std::uint64_t size) {
  ::sync_file_range(descriptor, static_cast<off_t>(offset), static_cast<off_t>(size), SYNC_FILE_RANGE_WRITE);
}

int FileSystem::set_owner(int descriptor, uid_t user, gid_t group) {
  return ::fchown(descriptor, user, group);
}

int FileSystem::set_mode(int descriptor, mode_t mode) { return ::fchmod(descriptor, mode); }

int FileSystem::set_attribute(int descriptor, const char* name, std::span<const std::byte> value) {
  return ::fsetxattr(descriptor, name, value.data(), value.size(), 0);
}

int FileSystem::lock(int descriptor, int operation) {
  return until_uninterrupted([&] { return ::flock(descriptor, operation); });
}

int FileSystem::sync(int descriptor) {
  return until_uninterrupted([&] { return ::fsync(descriptor); });
}

int FileSystem::close(int descriptor) { return ::close(descriptor); }

int FileSystem::open_unnamed(const std::filesystem::path& folder, mode_t mode) {
  // `link` needs /proc to give the file a name.
  if (::access("/proc/self/fd", X_OK) != 0) return -1;
  return FileSystem::open(folder, O_TMPFILE | O_RDWR, mode);
}

int FileSystem::link(int descriptor, const std::filesystem::path& path) {
  const std::string handle = "/proc/self/fd/" + std::to_string(descriptor);
  return ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW);
}

int FileSystem::rename(const std::filesystem::path& from, const std::filesystem::path& to) {
  return ::rename(from.c_str(), to.c_str());
}

int FileSystem::remove(const std::filesystem::path& path) { return ::unlink(path.c_str()); }

FileSystem& file_system() {
  // Never destroyed: a user's static object may save from its destructor.
  static auto* const real = new FileSystem;
  FileSystem* replacement = replacement_in_use.load();
  return replacement != nullptr ? *replacement : *real;
}

void replace_file_system(FileSystem* replacement) { replacement_in_use = replacement; }

void throw_errno(std::string_view action, const std::string& file) {
  const std::error_code code(errno, std::generic_category());
  throw IoError(action, code, file);
}

bool is_unsupported(int error) {
  return error == ENOTSUP || error == ENOSYS || error == EINVAL || error == EPERM;
}

Descriptor duplicate(int descriptor) { return Descriptor(::fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

Descriptor::~Descriptor() {
  // The caller may be about to report an earlier failure.
  const int earlier = errno;
  if (number_ >= 0) file_system().close(number_);
  errno = earlier;
}

}  // namespace modelkeep
