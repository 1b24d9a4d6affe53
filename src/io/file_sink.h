#pragma once

#include <cstdint>
#include <string>

#include "io/byte_sink.h"

namespace modelkeep {

/// Buffered output to an open file, which it borrows. Throws IoError under `name`.
class FileSink final : public ByteSink {
 public:
  enum class Target : std::uint8_t {
    /// A new, empty file.
    file,
    /// The same, but the disk starts on the data as it comes, so that the final sync has little left to do.
    file_to_sync,
    /// Anything else, such as a pipe or an inherited descriptor. A wait for its reader can be cancelled.
    stream,
  };

  FileSink(int descriptor, std::string name, Target target);

  void write(std::span<const std::byte> bytes) override;
  void reserve(std::uint64_t total) override;
  [[nodiscard]] bool can_write_at() const override { return target_ != Target::stream; }
  void write_at(std::uint64_t offset, std::span<const std::byte> bytes) override;
  /// What is still buffered when the sink is destroyed is dropped.
  void flush();

 private:
  void write_through(std::span<const std::byte> bytes);

  int descriptor_;
  std::string name_;
  Target target_;
  std::size_t max_write_bytes_;
  Bytes buffer_;
  std::uint64_t written_ = 0;
  std::uint64_t written_back_ = 0;
};

}  // namespace modelkeep
