#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/byte_input.h"

namespace modelkeep::csv {

/// Whether a reader waits until it has all that it could use, or makes do with what has arrived.
enum class Pace : bool { whole_blocks, as_rows_arrive };

/// The part of an input that has been read but not yet split into rows.
class TextWindow {
 public:
  /// Serves `start`, and then `rest` unless that is null.
  TextWindow(std::string start, ByteInput* rest, Pace pace);

  /// Valid until the window reads more.
  [[nodiscard]] std::string_view text() const { return {buffer_.data() + begin_, end_ - begin_}; }
  /// Whether `text` is the last of the input.
  [[nodiscard]] bool has_ended() const { return rest_ == nullptr; }
  /// How many bytes lie before `text`.
  [[nodiscard]] std::uint64_t position() const { return position_; }

  /// Drops some whole rows from the front.
  void consume(std::size_t bytes);
  /// Reads until `text` has `size` bytes, or the input ends or pauses.
  void top_up(std::size_t size);
  /// Returns whether another thread may now call `top_up(size)`, which will then leave the present text where
  /// it is. Only a file is read so, since a caller's stream may be tied to its thread.
  [[nodiscard]] bool prepare_to_top_up(std::size_t size);
  /// For a row that is not whole yet. Returns false if the input has paused and it `may_wait` no longer.
  [[nodiscard]] bool extend(bool may_wait);

 private:
  void make_room(std::size_t size);
  void read_once(std::size_t size);
  [[nodiscard]] std::chrono::milliseconds patience() const;

  std::string buffer_;
  std::size_t begin_ = 0;
  std::size_t end_;
  ByteInput* rest_;
  Pace pace_;
  std::uint64_t position_ = 0;
  std::size_t last_read_ = 0;
  /// The last row ended in a CR with nothing after it yet. An LF that comes next belongs to that row.
  bool after_return_ = false;
};

}  // namespace modelkeep::csv
