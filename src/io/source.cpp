#include "io/source.h"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <utility>

#include "core/buffer.h"
#include "core/parallel.h"
#include "io/input_file.h"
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
  InputFile input(path);
  if (input.is_pipe_or_socket()) {
    source.read_stream(input);
    return source;
  }
  // A device has no size and so reads as empty, where /dev/zero would never end.
  source.size_ = input.size().value_or(0);
  source.start_ = input.start();
  source.file_ = std::move(input).release();
  source.head_ = allocate(head_bytes);
  source.read_at(0, {source.head_.get(), std::min(source.size_, head_bytes)});
  return source;
}

void Source::read_stream(InputFile& stream) {
  constexpr std::size_t step = std::size_t{64} << 10U;
  const auto content = std::make_shared<Bytes>();
  while (true) {
    content->resize(size_ + step);
    const std::size_t count = stream.read(std::span(*content).subspan(size_));
    if (count == 0) break;
    size_ += count;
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
    read_all_into({memory.get(), size_});
    content_ = {memory.get(), size_};
    owner_ = memory;
  }
  return content_;
}

void Source::read_all_into(std::span<std::byte> out) const {
  constexpr std::size_t chunk_bytes = std::size_t{4} << 20U;
  parallel_for(size_, chunk_bytes,
               [&](std::size_t begin, std::size_t end) { read_at(begin, out.subspan(begin, end - begin)); });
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
    const ssize_t count = file_system().read_at(file_.get(), start_ + offset, out);
    if (count < 0) throw_errno("cannot read", name_);
    if (count == 0) throw CorruptFile("the file shrank while it was read", {.file = name_, .offset = offset});
    offset += static_cast<std::uint64_t>(count);
    out = out.subspan(static_cast<std::size_t>(count));
  }
}

std::shared_ptr<const std::byte> Source::map() const {
  if (!file_ || size_ == 0 || start_ != 0) return nullptr;
  void* start = ::mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file_.get(), 0);
  if (start == MAP_FAILED) throw_errno("cannot map", name_);
  return {static_cast<std::byte*>(start), [size = size_](std::byte* mapped) { ::munmap(mapped, size); }};
}

void Source::expect_not_replaced() const {
  struct stat opened = {};
  struct stat named = {};
  if (!file_ || !path_ || ::fstat(file_.get(), &opened) != 0 || ::stat(path_->c_str(), &named) != 0) return;
  // Some FUSE mounts invent inode numbers as they go, so a second sign is needed.
  const bool differs = opened.st_nlink == 0 || opened.st_mtim.tv_sec != named.st_mtim.tv_sec ||
                       opened.st_mtim.tv_nsec != named.st_mtim.tv_nsec;
  if (opened.st_ino == named.st_ino || !differs) return;
  throw SourceReplaced("a save replaced the file while it was being opened",
                       std::make_error_code(std::errc::resource_unavailable_try_again), name_);
}

}  // namespace modelkeep
