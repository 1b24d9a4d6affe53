#include "io/source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "modelkeep/record.h"

namespace modelkeep {
namespace {

constexpr std::size_t head_bytes = 4096;

}  // namespace

Source::Source(std::span<const std::byte> bytes, std::string name)
    : name_(std::move(name)), size_(bytes.size()), content_(bytes) {}

Source Source::open(const std::filesystem::path& path) {
  Source source({}, path.string());
  source.path_ = path;
  Descriptor file(file_system().open(path, O_RDONLY, 0));
  struct stat status = {};
  if (!file || ::fstat(file.get(), &status) != 0) throw_errno("cannot open", source.name_);
  if (S_ISDIR(status.st_mode)) {
    throw IoError("cannot open", std::make_error_code(std::errc::is_a_directory), source.name_);
  }
  if (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)) {
    source.read_stream(file.get());
    return source;
  }
  // A device reports no size and so reads as empty, where /dev/zero would never end.
  source.size_ = static_cast<std::size_t>(status.st_size);
  source.file_ = std::move(file);
  source.head_ = allocate(head_bytes);
  source.read_at(0, {source.head_.get(), std::min(source.size_, head_bytes)});
  return source;
}

void Source::read_stream(int descriptor) {
  constexpr std::size_t step = std::size_t{64} << 10U;
  const auto content = std::make_shared<Bytes>();
  while (true) {
    check_cancelled();
    content->resize(size_ + step);
    const ssize_t count = ::read(descriptor, content->data() + size_, step);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_errno("cannot read", name_);
    if (count > 0) size_ += static_cast<std::size_t>(count);
  }
  content_ = {content->data(), size_};
  owner_ = content;
}

std::span<const std::byte> Source::head() const noexcept {
  return {head_ ? head_.get() : content_.data(), std::min(size_, head_bytes)};
}

std::span<const std::byte> Source::bytes() const {
  if (size_ <= head_bytes) return head();
  if (content_.empty()) {
    const std::shared_ptr<std::byte> memory = allocate(size_);
    parallel_for(size_, std::size_t{4} << 20U, [&](std::size_t begin, std::size_t end) {
      read_at(begin, {memory.get() + begin, end - begin});
    });
    content_ = {memory.get(), size_};
    owner_ = memory;
  }
  return content_;
}

void Source::read_at(std::uint64_t offset, std::span<std::byte> out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    throw CorruptFile("the file is cut off", {.file = name_, .offset = size_});
  }
  if (!file_) {
    std::ranges::copy(content_.subspan(offset, out.size()), out.begin());
    return;
  }
  while (!out.empty()) {
    const ssize_t count = file_system().read_at(file_.get(), offset, out);
    if (count < 0) throw_errno("cannot read", name_);
    if (count == 0) throw CorruptFile("the file shrank while it was read", {.file = name_, .offset = offset});
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

std::shared_ptr<const std::byte> Source::map() const {
  if (!file_ || size_ == 0) return nullptr;
  void* start = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (start == MAP_FAILED) throw_errno("cannot map", name_);
  return {static_cast<std::byte*>(start), [size = size_](std::byte* mapped) { ::munmap(mapped, size); }};
}

}  // namespace modelkeep
