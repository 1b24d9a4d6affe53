#include "io/writer_lock.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <mutex>
#include <utility>
#include <vector>

#include "io/file_system.h"
#include "io/paths.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// The descriptors of all locks that this process holds. A forked child shares its parent's locks for as long
/// as it has those descriptors, and could keep a folder locked after the parent died. So a fork handler
/// closes them in the child.
struct OpenLocks {
  std::mutex mutex;
  std::vector<int*> descriptors;
};

OpenLocks& open_locks() {
  static OpenLocks* const locks = [] {
    ::pthread_atfork([] { open_locks().mutex.lock(); }, [] { open_locks().mutex.unlock(); },
                     [] {
                       for (int* descriptor : open_locks().descriptors)
                         ::close(std::exchange(*descriptor, -1));
                       open_locks().descriptors.clear();
                       open_locks().mutex.unlock();
                     });
    return new OpenLocks;
  }();
  return *locks;
}

}  // namespace

WriterLock::WriterLock(const std::filesystem::path& folder) {
  const std::scoped_lock guard(open_locks().mutex);
  // A store has no locks. Any open descriptor will do to tell a forked child from its parent.
  Descriptor file =
      is_url(folder) ? Descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC)) : lock_file_in(folder);
  if (!file) throw_errno("cannot lock", folder.string());
  open_locks().descriptors.push_back(&descriptor_);
  descriptor_ = file.release();
}

Descriptor WriterLock::lock_file_in(const std::filesystem::path& folder) {
  // The lock is on a file because NFS cannot lock a folder. The file is never removed: if it were, one writer
  // could lock the removed file while another made and locked a new one.
  Descriptor file(file_system().open(folder / ".modelkeep.lock", O_RDWR | O_CREAT, DEFFILEMODE));
  if (!file) throw_errno("cannot lock", folder.string());
  excludes_others_ = file_system().lock(file.get(), LOCK_EX | LOCK_NB) == 0;
  if (!excludes_others_ && errno == EWOULDBLOCK) {
    throw IoError("another writer has locked this folder",
                  std::make_error_code(std::errc::device_or_resource_busy), folder.string());
  }
  // ENOLCK is NFS without its lock service.
  if (!excludes_others_ && errno != ENOLCK && !is_unsupported(errno))
    throw_errno("cannot lock", folder.string());
  return file;
}

WriterLock::~WriterLock() {
  const std::scoped_lock guard(open_locks().mutex);
  std::erase(open_locks().descriptors, &descriptor_);
  // A child that was forked a moment ago may not have closed its copy yet.
  if (held()) file_system().lock(descriptor_, LOCK_UN);
  const Descriptor closed(descriptor_);
}

}  // namespace modelkeep
