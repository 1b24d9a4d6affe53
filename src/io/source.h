#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/file_system.h"

namespace modelkeep {

/// The bytes of a file, or borrowed ones, under the name that errors use. A file stays open, so replacing
/// it meanwhile changes nothing. Reads throw IoError. Only `read_at` may be called from several threads.
class Source {
 public:
  /// A pipe is read whole.
  [[nodiscard]] static Source open(const std::filesystem::path& path);
  /// `bytes` must outlive the source.
  Source(std::span<const std::byte> bytes, std::string name);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const std::optional<std::filesystem::path>& path() const noexcept { return path_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The first 4096 bytes, or all if there are fewer.
  [[nodiscard]] std::span<const std::byte> head() const noexcept;
  /// Everything, read on first use and valid while the source lives.
  [[nodiscard]] std::span<const std::byte> bytes() const;
  /// Fills `out`. Throws CorruptFile if the content ends first.
  void read_at(std::uint64_t offset, std::span<std::byte> out) const;
  /// All `size()` bytes, mapped read-only while the pointer lives. Null unless this is a file with content.
  [[nodiscard]] std::shared_ptr<const std::byte> map() const;

 private:
  void read_stream(int descriptor);

  std::string name_;
  std::optional<std::filesystem::path> path_;
  std::size_t size_ = 0;
  Descriptor file_;
  std::shared_ptr<std::byte> head_;
  mutable std::shared_ptr<const void> owner_;
  mutable std::span<const std::byte> content_;
};

}  // namespace modelkeep
