#include "io/atomic_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "core/work_scope.h"
#include "io/file_attributes.h"
#include "io/file_sink.h"
#include "io/paths.h"
#include "io/remote.h"
#include "io/waiting.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

/// False, with errno set, on failure.
bool try_sync_folder(const fs::path& folder) {
  const Descriptor handle(file_system().open(folder, O_RDONLY | O_DIRECTORY, 0));
  if (handle && file_system().sync(handle.get()) == 0) return true;
  // EACCES is a folder that may be written but not read. Some network mounts answer EBADF or EISDIR.
  if (!is_unsupported(errno) && errno != EACCES && errno != EBADF && errno != EISDIR) return false;
  warn(fmt::format("{}: this folder cannot be synced, so a power cut may undo a save that has just returned",
                   folder.string()));
  return true;
}

/// An inherited pipe usually blocks, so it is only safe to write a page at a time. That mode is shared with
/// other processes and must stay, but a pipe that is opened again has its own.
Descriptor without_blocking(Descriptor file) {
  struct stat status = {};
  if (::fstat(file.get(), &status) != 0 || !S_ISFIFO(status.st_mode)) return file;
  Descriptor own(file_system().open(fmt::format("/proc/self/fd/{}", file.get()), O_WRONLY | O_NONBLOCK, 0));
  return own ? std::move(own) : std::move(file);
}

void write_directly(const fs::path& path, FunctionRef<void(ByteSink&)> produce) {
  const std::string name = path.string();
  const std::optional<int> inherited = follow_links(path).descriptor;
  Descriptor file = inherited ? duplicate(*inherited) : open_cancellably(path, O_WRONLY | O_APPEND);
  if (!file) throw_errno("cannot write", name);
  // The wrong end of a pipe would never become writable.
  if ((::fcntl(file.get(), F_GETFL) & O_ACCMODE) == O_RDONLY)
    throw IoError("cannot write", std::make_error_code(std::errc::bad_file_descriptor), name);
  if (inherited) file = without_blocking(std::move(file));
  FileSink sink(file.get(), name, FileSink::Target::stream);
  produce(sink);
  sink.flush();
  if (file_system().close(file.release()) != 0) throw_errno("cannot write", name);
}

bool is_mount_point([[maybe_unused]] const fs::path& path) {
#ifdef STATX_ATTR_MOUNT_ROOT
  struct statx status = {};
  return ::statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
#else
  return false;  // With older headers the rename finds it out.
#endif
}

[[noreturn]] void refuse_mounted_file(const std::string& name) {
  throw IoError(
      "cannot replace a file that is mounted on its own, as into a container; mount its folder instead, or "
      "save under another name and copy that over it",
      std::make_error_code(std::errc::device_or_resource_busy), name);
}

void copy_content(int from, int to, const std::string& name) {
  FileSink sink(to, name, FileSink::Target::file);
  Bytes block(std::size_t{1} << 20U);
  for (std::uint64_t offset = 0;;) {
    const ssize_t count = file_system().read_at(from, offset, block);
    if (count < 0) throw_errno("cannot write", name);
    if (count == 0) break;
    sink.write(std::span(block).first(static_cast<std::size_t>(count)));
    offset += static_cast<std::uint64_t>(count);
  }
  sink.flush();
}

}  // namespace

StagedFile::StagedFile(const fs::path& path, const fs::path* like, bool durable)
    : name_(path.string()),
      target_(like != nullptr ? path : follow_links(path).path),
      like_(like != nullptr ? *like : target_),
      temporary_(target_),
      durable_(durable) {}

// Once the constructor that this one delegates to has returned, an exception runs the destructor.
StagedFile::StagedFile(const fs::path& path, bool durable, FunctionRef<void(ByteSink&)> produce,
                       const fs::path* like)
    : StagedFile(path, like, durable) {
  // Where the file system allows, the file has no name until it is complete, so a kill leaves nothing behind.
  Descriptor file = create(true);
  FileSink sink(file.get(), name_, durable ? FileSink::Target::file_to_sync : FileSink::Target::file);
  produce(sink);
  sink.flush();
  if (!has_name_) file = give_name(std::move(file));
  if (durable) sync_file(file.get(), name_);
  if (file_system().close(file.release()) != 0) throw_errno("cannot write", name_);
}

StagedFile::~StagedFile() {
  if (has_name_ && !in_place_) file_system().remove(temporary_.path());
}

Descriptor StagedFile::create(bool may_be_unnamed) {
  struct stat old = {};
  const bool exists = ::stat(like_.c_str(), &old) == 0;
  if (!exists && (errno != ENOENT || target_.empty())) throw_errno("cannot create", name_);
  if (exists && is_mount_point(target_)) refuse_mounted_file(name_);

  // Nobody else may open it before it has the old file's permissions.
  const mode_t mode = exists ? S_IRUSR | S_IWUSR : DEFFILEMODE;
  Descriptor file(may_be_unnamed ? file_system().open_unnamed(folder_of(target_), mode) : -1);
  if (!file) {
    file = Descriptor(file_system().open(temporary_.path(), O_WRONLY | O_CREAT | O_EXCL, mode));
    if (!file) throw_errno("cannot create", name_);
    has_name_ = true;
  }
  if (exists) copy_attributes(like_, old, file.get(), name_);
  return file;
}

Descriptor StagedFile::give_name(Descriptor unnamed) {
  if (file_system().link(unnamed.get(), temporary_.path()) == 0) {
    has_name_ = true;
    return unnamed;
  }
  if (errno == EIO || errno == ENOSPC || errno == EDQUOT) throw_errno("cannot create", name_);
  // File systems and sandboxes without hard links refuse in many different ways.
  Descriptor named = create(false);
  copy_content(unnamed.get(), named.get(), name_);
  return named;
}

void StagedFile::commit() {
  if (file_system().rename(temporary_.path(), target_) != 0) {
    // Linux before 5.8 gives no earlier sign of a mounted file.
    if (errno == EBUSY || errno == EXDEV) refuse_mounted_file(name_);
    throw_errno("cannot replace", name_);
  }
  in_place_ = true;
  if (durable_ && !try_sync_folder(folder_of(target_)))
    throw_errno("saved, but a power cut may undo it: cannot sync the folder", name_);
}

bool is_replaceable(const fs::path& path) {
  struct stat status = {};
  return !follow_links(path).is_open_file && (::stat(path.c_str(), &status) != 0 || S_ISREG(status.st_mode));
}

void write_atomically(const fs::path& path, bool durable, FunctionRef<void(ByteSink&)> produce) {
  if (is_url(path)) {
    upload(path, produce);
  } else if (is_replaceable(path)) {
    StagedFile(path, durable, produce).commit();
  } else {
    write_directly(path, produce);
  }
}

void sync_file(int descriptor, const std::string& name) {
  if (file_system().sync(descriptor) == 0) return;
  if (!is_unsupported(errno)) throw_errno("cannot sync", name);
  warn(fmt::format(
      "{}: this file system cannot sync a file, so a power cut soon after a save may cost both the "
      "old content and the new",
      folder_of(name).string()));
}

void sync_folder(const fs::path& folder) {
  if (!try_sync_folder(folder)) throw_errno("cannot sync", folder.string());
}

}  // namespace modelkeep
