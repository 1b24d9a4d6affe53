#pragma once

#include <cstdint>
#include <string>

#include "io/byte_sink.h"

namespace modelkeep {

/// Buffered output to an open file, which it borrows. Throws IoError under `name`.
class FileSink final : public ByteSink {
 public:
  /// With `will_sync` the disk starts on the data as it comes, so the final sync has little left to do.
  FileSink(int descriptor, std::string name, bool will_sync);

  void write(std::span<const std::byte> bytes) override;
  void reserve(std::uint64_t total) override;
  /// What is still buffered when the sink is destroyed is dropped.
  void flush();

 private:
  void write_through(std::span<const std::byte> bytes);

  int descriptor_;
  std::string name_;
  bool will_sync_;
  Bytes buffer_;
  std::uint64_t written_ = 0;
  std::uint64_t written_back_ = 0;
};

}  // namespace modelkeep
