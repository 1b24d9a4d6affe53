#include "io/file_sink.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <utility>

#include "core/work_scope.h"
#include "io/file_system.h"
#include "io/waiting.h"

namespace modelkeep {
namespace {

constexpr std::size_t buffer_bytes = std::size_t{256} << 10U;
constexpr std::size_t writeback_bytes = std::size_t{4} << 20U;

/// A pipe that reports room is sure to take only PIPE_BUF bytes, and a longer write could block for ever.
bool may_block(int descriptor) {
  struct stat status = {};
  return (::fcntl(descriptor, F_GETFL) & O_NONBLOCK) == 0 && ::fstat(descriptor, &status) == 0 &&
         !S_ISREG(status.st_mode);
}

}  // namespace

FileSink::FileSink(int descriptor, std::string name, Target target)
    : descriptor_(descriptor),
      name_(std::move(name)),
      target_(target),
      max_write_bytes_(target == Target::stream && may_block(descriptor) ? PIPE_BUF : writeback_bytes) {}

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
  if (target_ != Target::stream && total >= writeback_bytes) file_system().reserve(descriptor_, total);
}

void FileSink::write_at(std::uint64_t offset, std::span<const std::byte> bytes) {
  flush();
  while (!bytes.empty()) {
    const ssize_t count = file_system().write_at(descriptor_, offset, bytes);
    if (count == 0) errno = ENOSPC;
    if (count <= 0) throw_errno("cannot write", name_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += static_cast<std::uint64_t>(count);
  }
}

void FileSink::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void FileSink::write_through(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    check_cancelled();
    if (target_ == Target::stream) wait_until_writable(descriptor_);
    const ssize_t count =
        file_system().write(descriptor_, bytes.first(std::min(bytes.size(), max_write_bytes_)));
    if (count < 0 && (errno == EINTR || (errno == EAGAIN && target_ == Target::stream))) continue;
    if (count == 0) errno = ENOSPC;
    if (count <= 0) throw_errno("cannot write", name_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    written_ += static_cast<std::uint64_t>(count);

    // Whole blocks only: a page that is on its way to the disk would make the next write wait.
    const std::uint64_t whole = written_ - (written_ % writeback_bytes);
    if (target_ == Target::file_to_sync && whole > written_back_) {
      file_system().start_writeback(descriptor_, written_back_, whole - written_back_);
      written_back_ = whole;
    }
  }
}

}  // namespace modelkeep
