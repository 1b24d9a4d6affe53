#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "io/byte_input.h"

namespace modelkeep::jsonl {

constexpr std::size_t max_line_bytes = std::size_t{64} << 20U;
/// simdjson may read this far past the end of a line.
constexpr std::size_t line_padding = 128;

/// One line without its line feed. `line_padding` readable bytes follow it.
struct Line {
  std::string_view text;
  /// If this is set, the text was not kept.
  bool is_too_long = false;
};

/// Cuts a file, pipe or stream into lines. It never waits for more input while it holds a whole line, so the
/// writer of a pipe can wait for an answer before it goes on.
class LineInput {
 public:
  explicit LineInput(std::unique_ptr<ByteInput> bytes) : bytes_(std::move(bytes)) {}

  /// From 1 to `most` lines, which stay valid until the next call, or none at the end.
  /// Throws IoError, or InvalidInput if the input starts as a binary file does.
  [[nodiscard]] std::span<const Line> next(std::size_t most);

 private:
  void split(std::size_t most);
  void end_line(std::size_t stop);
  void read_more();

  std::unique_ptr<ByteInput> bytes_;
  std::uint64_t bytes_read_ = 0;
  bool ended_ = false;

  /// The bytes from `begin_` to `end_` are not yet given out, and those before `searched_` hold no line feed.
  std::vector<char> buffer_;
  std::size_t begin_ = 0;
  std::size_t searched_ = 0;
  std::size_t end_ = 0;
  /// It grows while reads fill it, so that a short input needs little memory.
  std::size_t read_size_ = std::size_t{16} << 10U;
  /// Set while the rest of a line that was too long is thrown away.
  bool is_skipping_ = false;
  std::vector<Line> lines_;
};

}  // namespace modelkeep::jsonl
