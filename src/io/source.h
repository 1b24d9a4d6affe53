#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <system_error>

#include "io/file_system.h"
#include "modelkeep/error.h"

namespace modelkeep {

class InputFile;
class SourceBackend;

/// What a decoder reads: the bytes of a file, or borrowed ones, in any order and under the name that errors
/// use. A local file stays open, so replacing it meanwhile changes nothing; at a URL that makes the next read
/// throw SourceReplaced. Reads throw IoError. Only `read_at` may be called from several threads.
class Source {
 public:
  /// Takes URLs, and the paths that InputFile does. A pipe or socket is read whole, so put the caller's
  /// WorkScope in force first. A descriptor of a regular file is read from its position, which stays where it
  /// is.
  [[nodiscard]] static Source open(const std::filesystem::path& path);
  /// `open`, but gives nothing if that fails for one of these reasons.
  [[nodiscard]] static std::optional<Source> open_unless(const std::filesystem::path& path,
                                                         std::initializer_list<std::errc> excuses);
  /// `bytes` must outlive the source.
  Source(std::span<const std::byte> bytes, std::string name);
  /// Opens the file of this name in the same folder. Throws InvalidInput if the source has no path.
  [[nodiscard]] Source sibling(std::string_view name) const;

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] const std::optional<std::filesystem::path>& path() const noexcept { return path_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// The first 4096 bytes, or all if there are fewer.
  [[nodiscard]] std::span<const std::byte> head() const noexcept;
  /// Everything, read on first use and valid while the source lives.
  [[nodiscard]] std::span<const std::byte> bytes() const;
  /// Fills `out`. Throws CorruptFile if the content ends first.
  void read_at(std::uint64_t offset, std::span<std::byte> out) const;
  /// Copies everything, on several threads, into `out`, which has room for exactly `size()` bytes.
  void read_all_into(std::span<std::byte> out) const;
  /// All `size()` bytes, mapped read-only while the pointer lives. Null unless this is a whole local file
  /// that is not empty.
  [[nodiscard]] std::shared_ptr<const std::byte> map() const;

  /// Throws SourceReplaced if the path now leads to another file than the one that is open.
  void expect_not_replaced() const;

 private:
  void read_stream(InputFile& stream);

  std::string name_;
  std::optional<std::filesystem::path> path_;
  std::size_t size_ = 0;
  /// Null if the content is in memory.
  std::shared_ptr<const SourceBackend> backend_;
  std::shared_ptr<std::byte> head_;
  mutable std::shared_ptr<const void> owner_;
  mutable std::span<const std::byte> content_;
};

/// `warn`, with the source's name in front if it has one.
void warn_about(const Source& source, std::string_view message);

/// A save replaced the file after it was opened, so what was read from beside it may belong to the new one.
class SourceReplaced : public IoError {
 public:
  explicit SourceReplaced(std::string file);
};

}  // namespace modelkeep
