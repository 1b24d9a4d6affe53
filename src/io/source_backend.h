#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "io/input_file.h"

namespace modelkeep {

/// Where the bytes of a Source are, unless they are in memory. Source describes the methods, and checks each
/// range before it is asked for.
class SourceBackend {
 public:
  SourceBackend() = default;
  SourceBackend(const SourceBackend&) = delete;
  SourceBackend& operator=(const SourceBackend&) = delete;
  virtual ~SourceBackend() = default;

  [[nodiscard]] virtual std::size_t size() const = 0;
  virtual void read_at(std::uint64_t offset, std::span<std::byte> out) const = 0;
  [[nodiscard]] virtual std::shared_ptr<const std::byte> map() const { return nullptr; }
  /// Whether the path now leads to another file, or to none.
  [[nodiscard]] virtual bool is_replaced() const = 0;
};

/// `input` is `path`, opened, and is no pipe or socket.
[[nodiscard]] std::shared_ptr<const SourceBackend> local_backend(const std::filesystem::path& path,
                                                                 InputFile input);
[[nodiscard]] std::shared_ptr<const SourceBackend> remote_backend(const std::filesystem::path& url);

}  // namespace modelkeep
