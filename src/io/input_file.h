#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "io/file_system.h"

namespace modelkeep {

/// A user's path, opened to be read from front to back: a file, pipe, socket or terminal. /dev/stdin and
/// /dev/fd/N are the descriptors that they name, so reading starts at their present position. Calls throw
/// IoError, which names the path, or Cancelled if the WorkScope asks for that while they wait.
class InputFile {
 public:
  /// Refuses a URL and a folder.
  explicit InputFile(const std::filesystem::path& path);

  /// Waits for at least one byte, and returns how many it put into `out`, which may be fewer than fit.
  /// Returns 0 at the end.
  [[nodiscard]] std::size_t read(std::span<std::byte> out);

  /// How many bytes there were to read when it was opened. Only a regular file knows.
  [[nodiscard]] std::optional<std::uint64_t> size() const noexcept { return size_; }
  /// Where in a regular file those bytes begin, which is 0 unless the path named a descriptor.
  [[nodiscard]] std::uint64_t start() const noexcept { return start_; }
  [[nodiscard]] bool is_pipe_or_socket() const noexcept { return is_pipe_or_socket_; }
  [[nodiscard]] int descriptor() const noexcept { return file_.get(); }

  /// Hands the open file over to a caller that reads it in its own way.
  [[nodiscard]] Descriptor release() && { return std::move(file_); }

 private:
  std::string name_;
  Descriptor file_;
  std::optional<std::uint64_t> size_;
  std::uint64_t start_ = 0;
  bool is_pipe_or_socket_ = false;
};

}  // namespace modelkeep
