#include "io/file_sink.h"

#include <algorithm>
#include <cerrno>
#include <utility>

#include "core/work_scope.h"
#include "io/file_system.h"

namespace modelkeep {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{256} << 10U;
constexpr std::size_t writeback_bytes = std::size_t{4} << 20U;

}  // namespace

FileSink::FileSink(int descriptor, std::string name, bool will_sync)
    : descriptor_(descriptor), name_(std::move(name)), will_sync_(will_sync) {}

void FileSink::write(std::span<const std::byte> bytes) {
  if (buffer_.size() + bytes.size() > buffer_bytes) flush();
  if (bytes.size() >= buffer_bytes) {
    write_through(bytes);
  } else {
    buffer_.insert(buffer_.end(), bytes.begin(), bytes.end());
  }
}

void FileSink::reserve(std::uint64_t total) {
  // Only a hint: if the disk is really full, a write will say so.
  if (total >= writeback_bytes) file_system().reserve(descriptor_, total);
}

void FileSink::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void FileSink::write_through(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    check_cancelled();
    const ssize_t count =
        file_system().write(descriptor_, bytes.first(std::min(bytes.size(), writeback_bytes)));
    if (count == 0) errno = ENOSPC;
    if (count <= 0) throw_errno("cannot write", name_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    written_ += static_cast<std::uint64_t>(count);

    // Whole blocks only: a page that is on its way to the disk would make the next write wait.
    const std::uint64_t whole = written_ - (written_ % writeback_bytes);
    if (will_sync_ && whole > written_back_) {
      file_system().start_writeback(descriptor_, written_back_, whole - written_back_);
      written_back_ = whole;
    }
  }
}

}  // namespace modelkeep
