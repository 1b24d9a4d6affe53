#include "io/atomic_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <cerrno>
#include <random>
#include <utility>

#include "io/file_sink.h"
#include "io/file_system.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view temporary_suffix = ".modelkeep-tmp";
constexpr std::size_t random_digits = 16;

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

fs::path temporary_beside(const fs::path& target) {
  constexpr std::size_t longest_stem = 100;
  std::string stem = target.filename().string();
  if (stem.size() > longest_stem) stem = "long-name";
  std::random_device random;
  return folder_of(target) / fmt::format(".{}.{:08x}{:08x}{}", stem, random(), random(), temporary_suffix);
}

/// The end of a chain of symlinks, which need not exist. Empty if the chain leads to a file that the process
/// has open, as /dev/stdout does: replacing that would cut off the shell's redirection.
std::optional<fs::path> final_target(fs::path path) {
  std::error_code not_a_link;
  while (true) {
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    const fs::path folder = fs::canonical(folder_of(path), not_a_link);
    if (folder.native().starts_with("/proc/") && folder.filename() == "fd") return std::nullopt;
    path = folder / next;
  }
}

/// False, with errno set, on failure. A folder that may not be read, or a file system that cannot sync
/// folders, offers no stronger promise to ask for.
bool try_sync_folder(const fs::path& folder) {
  const Descriptor handle(file_system().open(folder, O_RDONLY | O_DIRECTORY, 0));
  if (!handle) return errno == EACCES;
  return file_system().sync(handle.get()) == 0 || errno == EINVAL;
}

void fill(const Descriptor& file, const std::string& name, bool will_sync,
          FunctionRef<void(ByteSink&)> produce) {
  FileSink sink(file.get(), name, will_sync);
  produce(sink);
  sink.flush();
}

void write_directly(const fs::path& path, FunctionRef<void(ByteSink&)> produce) {
  Descriptor file(file_system().open(path, O_WRONLY | O_APPEND, 0));
  if (!file) throw_errno("cannot write", path.string());
  fill(file, path.string(), false, produce);
  if (file_system().close(file.release()) != 0) throw_errno("cannot write", path.string());
}

/// The next content of a file. Where the file system allows, it has no name until it is complete,
/// so that even a kill leaves nothing behind.
class Replacement {
 public:
  Replacement(fs::path target, std::string name, mode_t mode)
      : target_(std::move(target)),
        temporary_(temporary_beside(target_)),
        name_(std::move(name)),
        file_(file_system().open_unnamed(folder_of(target_), mode)) {
    if (file_) return;
    file_ = Descriptor(file_system().open(temporary_, O_WRONLY | O_CREAT | O_EXCL, mode));
    if (!file_) throw_errno("cannot create", name_);
    named_ = true;
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement() {
    if (named_) file_system().remove(temporary_);
  }

  [[nodiscard]] const Descriptor& file() const { return file_; }

  void inherit(const struct stat& old) {
    // Only root may give a file away; anyone else keeps the group if they belong to it.
    if (file_system().set_owner(file_.get(), old.st_uid, old.st_gid) != 0) {
      file_system().set_owner(file_.get(), static_cast<uid_t>(-1), old.st_gid);
    }
    // File systems without modes, such as FAT, refuse the call.
    if (file_system().set_mode(file_.get(), old.st_mode & ALLPERMS) != 0 && errno != EPERM &&
        errno != ENOTSUP) {
      throw_errno("cannot keep the file's mode", name_);
    }
  }

  void commit(bool durable) {
    if (!named_ && file_system().link(file_.get(), temporary_) != 0) throw_errno("cannot create", name_);
    named_ = true;
    if (durable && file_system().sync(file_.get()) != 0) throw_errno("cannot sync", name_);
    if (file_system().close(file_.release()) != 0) throw_errno("cannot write", name_);
    if (file_system().rename(temporary_, target_) != 0) throw_errno("cannot replace", name_);
    named_ = false;
    if (durable && !try_sync_folder(folder_of(target_))) {
      throw_errno("saved, but a power cut may undo it: cannot sync the folder", name_);
    }
  }

 private:
  fs::path target_;
  fs::path temporary_;
  std::string name_;
  Descriptor file_;
  bool named_ = false;
};

}  // namespace

void write_atomically(const fs::path& path, bool durable, FunctionRef<void(ByteSink&)> produce) {
  const std::string name = path.string();
  struct stat old = {};
  const bool exists = ::stat(path.c_str(), &old) == 0;
  // This also refuses a loop of symlinks, before final_target would follow it.
  if (!exists && (errno != ENOENT || path.empty())) throw_errno("cannot create", name);

  const std::optional<fs::path> target = final_target(path);
  if (!target || (exists && !S_ISREG(old.st_mode))) {
    write_directly(path, produce);
    return;
  }
  Replacement replacement(*target, name, exists ? S_IRUSR | S_IWUSR : DEFFILEMODE);
  if (exists) replacement.inherit(old);
  fill(replacement.file(), name, durable, produce);
  replacement.commit(durable);
}

void sync_folder(const fs::path& folder) {
  if (!try_sync_folder(folder)) throw_errno("cannot sync", folder.string());
}

std::optional<std::string> intended_name(std::string_view file_name) {
  const std::size_t tail = 1 + random_digits + temporary_suffix.size();
  if (file_name.size() <= 1 + tail || !file_name.starts_with('.') || !file_name.ends_with(temporary_suffix)) {
    return std::nullopt;
  }
  return std::string(file_name.substr(1, file_name.size() - 1 - tail));
}

}  // namespace modelkeep
