#pragma once

// The bytes of a table, from a path or from a stream. A reader that answers rows as they arrive on a pipe
// asks `is_ready` before it reads, and if nothing is ready it first hands out the rows that it has.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>

namespace modelkeep {

/// Bytes that are read once, from front to back. Calls throw IoError or Cancelled.
class ByteInput {
 public:
  ByteInput() = default;
  ByteInput(const ByteInput&) = delete;
  ByteInput& operator=(const ByteInput&) = delete;
  virtual ~ByteInput() = default;

  /// Waits for one byte, and then takes what else has arrived and fits. Returns the count, or 0 at the end.
  [[nodiscard]] virtual std::size_t read_some(std::span<std::byte> out) = 0;
  /// Waits until `out` is full. A smaller count means that the input has ended.
  [[nodiscard]] virtual std::size_t read_fully(std::span<std::byte> out);
  /// Whether `read_some` would return at once. It may wait up to `patience` for that.
  [[nodiscard]] virtual bool is_ready(std::chrono::milliseconds patience) = 0;
  /// The number of bytes in all, which only a regular file knows.
  [[nodiscard]] virtual std::optional<std::uint64_t> size() const { return std::nullopt; }
};

/// Opens a path as InputFile does.
[[nodiscard]] std::unique_ptr<ByteInput> input_from(const std::filesystem::path& path);
/// `stream` must outlive the result. Unless it is std::cin, it is ready only when its buffer says so.
[[nodiscard]] std::unique_ptr<ByteInput> input_from(std::istream& stream);

}  // namespace modelkeep
