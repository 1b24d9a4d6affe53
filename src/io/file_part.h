#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "io/source.h"

namespace modelkeep {

/// One run of content inside a file, such as an entry of a zip archive. It may be compressed.
struct FilePart {
  /// What errors call it.
  std::string name;
  std::uint64_t size = 0;
  /// Finds the offset in the file at which the part starts. That may take a read, so it is left until the
  /// part is wanted. Safe to call from several threads.
  std::function<std::uint64_t()> locate;
  /// The bytes that it takes in the file, if it is compressed with deflate.
  std::optional<std::uint64_t> deflated_size = {};
  /// The CRC-32 of the content.
  std::optional<std::uint32_t> crc = {};
};

/// One pass over a part's content, in constant memory. The source and the part must outlive it. Nothing that
/// it returns has been checked until `finish` returns. Damage is a CorruptFile.
class PartStream {
 public:
  PartStream(const Source& source, const FilePart& part);
  PartStream(const PartStream&) = delete;
  PartStream& operator=(const PartStream&) = delete;
  ~PartStream();

  [[nodiscard]] std::uint64_t remaining() const noexcept { return part_.size - position_; }
  void read(std::span<std::byte> out);
  /// Bytes that are skipped are still read, if the checksum or the compression needs them.
  void skip(std::uint64_t count);
  /// Skips the rest, and compares the checksum.
  void finish();

 private:
  class Inflater;

  /// Goes through the next `count` bytes, and keeps them in `out` unless that is null.
  void advance(std::byte* out, std::uint64_t count);
  void advance_stored(std::byte* out, std::uint64_t count);
  void advance_deflated(std::byte* out, std::uint64_t count);
  [[noreturn]] void fail(const std::string& problem) const;

  const Source& source_;
  const FilePart& part_;
  std::uint64_t start_;
  std::uint64_t position_ = 0;
  std::uint32_t crc_ = 0;
  std::unique_ptr<Inflater> inflater_;
};

/// All `part.size` bytes, checked.
[[nodiscard]] std::shared_ptr<const std::byte> read_part(const Source& source, const FilePart& part);

}  // namespace modelkeep
