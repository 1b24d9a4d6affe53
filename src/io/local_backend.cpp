#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>
#include <utility>

#include "io/file_system.h"
#include "io/source_backend.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

class LocalBackend final : public SourceBackend {
 public:
  // A device has no size and so reads as empty, where /dev/zero would never end.
  LocalBackend(std::filesystem::path path, InputFile input)
      : path_(std::move(path)),
        size_(input.size().value_or(0)),
        start_(input.start()),
        file_(std::move(input).release()) {}

  [[nodiscard]] std::size_t size() const override { return size_; }

  void read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    while (!out.empty()) {
      const ssize_t count = file_system().read_at(file_.get(), start_ + offset, out);
      if (count < 0) throw_errno("cannot read", path_.string());
      if (count == 0)
        throw CorruptFile("the file shrank while it was read", {.file = path_.string(), .offset = offset});
      offset += static_cast<std::uint64_t>(count);
      out = out.subspan(static_cast<std::size_t>(count));
    }
  }

  [[nodiscard]] std::shared_ptr<const std::byte> map() const override {
    if (size_ == 0 || start_ != 0) return nullptr;
    void* start = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
    if (start == MAP_FAILED) throw_errno("cannot map", path_.string());
    return {static_cast<std::byte*>(start), [size = size_](std::byte* mapped) { ::munmap(mapped, size); }};
  }

  [[nodiscard]] bool is_replaced() const override {
    struct stat opened = {};
    struct stat named = {};
    if (::fstat(file_.get(), &opened) != 0) return false;
    if (::stat(path_.c_str(), &named) != 0) return errno == ENOENT;
    // Some FUSE mounts invent inode numbers as they go, so a second sign is needed.
    const bool differs = opened.st_nlink == 0 || opened.st_mtim.tv_sec != named.st_mtim.tv_sec ||
                         opened.st_mtim.tv_nsec != named.st_mtim.tv_nsec;
    return opened.st_ino != named.st_ino && differs;
  }

 private:
  std::filesystem::path path_;
  std::size_t size_;
  /// Where in `file_` the content begins.
  std::uint64_t start_;
  Descriptor file_;
};

}  // namespace

std::shared_ptr<const SourceBackend> local_backend(const std::filesystem::path& path, InputFile input) {
  return std::make_shared<LocalBackend>(path, std::move(input));
}

}  // namespace modelkeep
