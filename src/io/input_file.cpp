#include "io/input_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "io/paths.h"
#include "io/waiting.h"
#include "modelkeep/error.h"

namespace modelkeep {

InputFile::InputFile(const std::filesystem::path& path) : name_(path.string()) {
  refuse_url(path, "a table is read only from a local path; use a local copy or a mounted folder");
  const std::optional<int> inherited = follow_links(path).descriptor;
  file_ = inherited ? duplicate(*inherited) : open_cancellably(path, O_RDONLY);
  struct stat status = {};
  if (!file_ || ::fstat(file_.get(), &status) != 0) throw_errno("cannot open", name_);
  if (S_ISDIR(status.st_mode))
    throw IoError("cannot open", std::make_error_code(std::errc::is_a_directory), name_);
  // The wrong end of a pipe would never become readable.
  if (inherited && (::fcntl(file_.get(), F_GETFL) & O_ACCMODE) == O_WRONLY)
    throw IoError("cannot read", std::make_error_code(std::errc::bad_file_descriptor), name_);
  is_pipe_or_socket_ = S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
  if (!S_ISREG(status.st_mode)) return;
  const off_t position =
      inherited ? std::clamp<off_t>(::lseek(file_.get(), 0, SEEK_CUR), 0, status.st_size) : 0;
  start_ = static_cast<std::uint64_t>(position);
  size_ = static_cast<std::uint64_t>(status.st_size - position);
}

std::size_t InputFile::read(std::span<std::byte> out) {
  while (true) {
    wait_until_readable(file_.get());
    const ssize_t count = ::read(file_.get(), out.data(), out.size());
    if (count >= 0) return static_cast<std::size_t>(count);
    if (errno != EINTR && errno != EAGAIN) throw_errno("cannot read", name_);
  }
}

}  // namespace modelkeep
