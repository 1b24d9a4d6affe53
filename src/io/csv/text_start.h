#pragma once

// To find how a table is set out, its first rows are split once for each separator that it might have, and
// then once more to be read. The input may be a pipe, so its start is kept in memory for that.

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <streambuf>
#include <string>
#include <vector>

#include "io/csv/splitter.h"

namespace modelkeep::csv {

/// Reads some more of an input into `out`, and returns how many bytes that is, or 0 at the end.
using ReadBytes = std::function<std::size_t(std::span<std::byte> out)>;

/// Serves the bytes of `start`, and then those of `rest` if it is set.
class Replay final : public std::streambuf {
 public:
  Replay(std::string start, ReadBytes rest);

 private:
  int_type underflow() override;

  std::string buffer_;
  ReadBytes rest_;
};

/// The start of an input, without its byte order mark.
class TextStart {
 public:
  /// Throws IoError, or InvalidInput if the input is not text.
  explicit TextStart(ReadBytes input);

  [[nodiscard]] bool contains(char character) const { return text_.find(character) != std::string::npos; }
  /// The first rows that hold something, split at `separator`. It reads more of the input if they are long.
  /// Comments are left out, but for the last one above all other rows, which is where NumPy writes its
  /// header.
  [[nodiscard]] std::vector<Row> first_rows(char separator, bool has_documents);
  /// Serves the whole input from the top.
  [[nodiscard]] std::unique_ptr<Replay> replay() &&;

 private:
  bool read_more();

  /// Null once the input has ended.
  ReadBytes input_;
  std::string text_;
};

}  // namespace modelkeep::csv
