#pragma once

// To find how a table is set out, its first rows are split once for each separator that it might have, and
// then once more to be read. The input may be a pipe, so its start is kept in memory for that.

#include <string>
#include <string_view>
#include <vector>

#include "io/byte_input.h"
#include "io/csv/splitter.h"
#include "io/csv/text_window.h"

namespace modelkeep::csv {

/// At least so many bytes are examined, unless the input is shorter.
inline constexpr std::size_t first_read_bytes = std::size_t{256} << 10U;

/// The start of an input, without its byte order mark.
class TextStart {
 public:
  /// `input` must outlive this and its window. Throws IoError, or InvalidInput if the input is not text.
  TextStart(ByteInput& input, Pace pace);

  /// Whether it stopped at a pause in the input, and so has seen less than it would of a file.
  [[nodiscard]] bool is_cut_short() const { return cut_short_; }
  [[nodiscard]] std::string_view text() const { return text_; }
  [[nodiscard]] bool contains(char character) const { return text_.find(character) != std::string::npos; }
  /// The first rows that hold something, split at `separator`. It reads more of the input if they are long.
  /// Comments are left out, but for the last one above all other rows, which is where NumPy writes its
  /// header.
  [[nodiscard]] std::vector<Row> first_rows(char separator, bool has_documents);
  /// Whether `first_rows` has given as many rows for this separator as it ever will.
  [[nodiscard]] bool has_full_sample(char separator) const {
    return full_.find(separator) != std::string::npos;
  }
  /// Hands over the text, to read the whole input from the top.
  [[nodiscard]] TextWindow take_window();

 private:
  void append(std::size_t count);
  bool read_more();
  bool split_sample(char separator, bool has_documents, std::vector<Row>& rows);

  ByteInput* input_;
  Pace pace_;
  bool ended_ = false;
  bool cut_short_ = false;
  std::string text_;
  /// The separators that have a full sample.
  std::string full_;
};

}  // namespace modelkeep::csv
