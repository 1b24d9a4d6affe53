#include "support/disks.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <ctime>
#include <set>
#include <stdexcept>
#include <utility>

#include "support/files.h"

namespace modelkeep::testing {
namespace {

namespace fs = std::filesystem;

ino_t inode_of(const fs::path& path) {
  struct stat status = {};
  if (::stat(path.c_str(), &status) != 0) throw std::runtime_error("cannot stat " + path.string());
  return status.st_ino;
}

void kill_self_after(long nanoseconds) {
  sigevent event = {};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGKILL;
  timer_t timer = {};
  const itimerspec once = {.it_interval = {}, .it_value = {.tv_sec = 0, .tv_nsec = nanoseconds + 1}};
  if (::timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 || ::timer_settime(timer, 0, &once, nullptr) != 0)
    ::_exit(1);
}

}  // namespace

bool TestDisk::fails(std::string_view call) const {
  const int error = before(call);
  errno = error;
  return error != 0;
}

int TestDisk::open(const fs::path& path, int flags, mode_t mode) {
  return fails("open") ? -1 : FileSystem::open(path, flags, mode);
}

ssize_t TestDisk::read_at(int descriptor, std::uint64_t offset, std::span<std::byte> out) {
  return fails("read")
             ? -1
             : FileSystem::read_at(descriptor, offset, out.first(std::min(out.size(), longest_transfer)));
}

ssize_t TestDisk::write(int descriptor, std::span<const std::byte> bytes) {
  if (fails("write")) return -1;
  if (free_bytes == 0) {
    errno = ENOSPC;
    return -1;
  }
  const ssize_t count =
      FileSystem::write(descriptor, bytes.first(std::min({bytes.size(), longest_transfer, free_bytes})));
  if (count > 0) {
    free_bytes -= static_cast<std::size_t>(count);
    bytes_written += static_cast<std::size_t>(count);
  }
  return count;
}

int TestDisk::set_mode(int descriptor, mode_t mode) {
  return fails("set_mode") ? -1 : FileSystem::set_mode(descriptor, mode);
}

int TestDisk::set_attribute(int descriptor, const char* name, std::span<const std::byte> value) {
  return fails("set_attribute") ? -1 : FileSystem::set_attribute(descriptor, name, value);
}

int TestDisk::lock(int descriptor, int operation) {
  return fails("lock") ? -1 : FileSystem::lock(descriptor, operation);
}

int TestDisk::sync(int /*descriptor*/) { return fails("sync") ? -1 : 0; }

int TestDisk::close(int descriptor) {
  FileSystem::close(descriptor);
  return fails("close") ? -1 : 0;
}

int TestDisk::open_unnamed(const fs::path& folder, mode_t mode) {
  return !has_unnamed_files || fails("open_unnamed") ? -1 : FileSystem::open_unnamed(folder, mode);
}

int TestDisk::link(int descriptor, const fs::path& path) {
  return fails("link") ? -1 : FileSystem::link(descriptor, path);
}

int TestDisk::rename(const fs::path& from, const fs::path& to) {
  return fails("rename") ? -1 : FileSystem::rename(from, to);
}

int TestDisk::remove(const fs::path& path) { return fails("remove") ? -1 : FileSystem::remove(path); }

FailingDisk::FailingDisk(std::size_t failing, bool lasting) {
  has_unnamed_files = failing % 2 == 0 || !lasting;
  before = [this, failing, lasting, calls = std::size_t{0}](std::string_view /*call*/) mutable {
    const bool is_due = calls++ == failing || (lasting && has_failed);
    has_failed = has_failed || is_due;
    return is_due ? EIO : 0;
  };
}

VolatileDisk::VolatileDisk(fs::path folder) : folder_(std::move(folder)), synced_names_(names()) {
  for (const auto& [name, inode] : synced_names_) remember(folder_ / name);
}

std::map<std::string, ino_t> VolatileDisk::names() const {
  std::map<std::string, ino_t> inodes;
  for (const auto& entry : fs::directory_iterator(folder_))
    inodes[entry.path().filename()] = inode_of(entry.path());
  return inodes;
}

void VolatileDisk::remember(const fs::path& file) {
  pinned_.emplace_back(file);
  synced_data_[inode_of(file)] = read_text(file);
}

int VolatileDisk::sync(int descriptor) {
  if (TestDisk::sync(descriptor) != 0) return -1;
  const fs::path handle = "/proc/self/fd/" + std::to_string(descriptor);
  if (fs::equivalent(handle, folder_)) synced_names_ = names();
  if (fs::is_regular_file(handle)) remember(handle);
  return 0;
}

std::vector<FolderState> VolatileDisk::after_power_cut() const {
  const std::map<std::string, ino_t> present_names = names();
  std::set<std::string> every_name;
  for (const auto* version : {&synced_names_, &present_names}) {
    for (const auto& [name, inode] : *version) every_name.insert(name);
  }
  std::set<FolderState> states = {{}};
  for (const std::string& name : every_name) {
    std::set<FolderState> extended;
    for (const auto* version : {&synced_names_, &present_names}) {
      for (FolderState state : states) {
        if (const auto inode = version->find(name); inode != version->end()) {
          state[name] = synced_data_.contains(inode->second) ? synced_data_.at(inode->second) : "";
        }
        extended.insert(std::move(state));
      }
    }
    states = std::move(extended);
  }
  return {states.begin(), states.end()};
}

std::size_t kill_during(std::size_t call, long delay, const std::function<void(TestDisk&)>& work) {
  void* shared =
      ::mmap(nullptr, sizeof(std::size_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* written = static_cast<volatile std::size_t*>(shared);
  const pid_t child = ::fork();
  if (child < 0) throw std::runtime_error("cannot fork");
  if (child == 0) {
    TestDisk disk;
    std::size_t calls = 0;
    disk.before = [&](std::string_view /*name*/) {
      *written = disk.bytes_written;
      if (calls++ == call) kill_self_after(delay);
      return 0;
    };
    try {
      work(disk);
    } catch (...) {
      ::_exit(1);
    }
    ::raise(SIGKILL);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  const std::size_t result = *written;
  ::munmap(shared, sizeof(std::size_t));
  if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
    throw std::runtime_error("the child failed before it was killed");
  return result;
}

}  // namespace modelkeep::testing
