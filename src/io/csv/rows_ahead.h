#pragma once

// Reads rows on all threads, with the results that one thread would get.
//
// How a row is read can depend on those before it: it may lie inside a quoted cell, follow a footer, or come
// after the cell that showed the decimal mark. So the threads only guess. Each takes a piece of the text,
// assumes that a row starts there, and keeps the rows that were ordinary, which means that they gave no
// warning, error or lesson. The one thread that goes through the table in order takes a row from here if it
// starts just where that thread has got to, and reads every other row itself. All warnings, errors and row
// numbers thus come from that thread.

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "io/csv/cell_reader.h"
#include "io/csv/data_rows.h"

namespace modelkeep::csv {

/// Rows that follow each other in the input: those of `values` from `first` on.
struct RowRun {
  const RowValues* values = nullptr;
  std::size_t first = 0;
  std::size_t count = 0;
  /// The sum of their `Row::bytes`.
  std::size_t bytes = 0;
};

class RowsAhead {
 public:
  /// The arguments must outlive this.
  RowsAhead(TextWindow& window, DataRows& rows, const CellReader& cells)
      : window_(&window), rows_(&rows), cells_(&cells) {}

  /// Takes the next rows and moves the DataRows past them. It stops at `max_rows`, or with the row that
  /// reaches `max_bytes`. If it gives none, the caller must read a row.
  [[nodiscard]] RowRun take(std::size_t max_rows, std::size_t max_bytes);
  /// Whether the next `take` may read more text, which ends the runs that it has given so far.
  [[nodiscard]] bool is_used_up() const { return window_->position() >= end_ || lessons() != lessons_; }

 private:
  /// Where a row lies in the stretch of text that the pieces share out.
  struct Span {
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint32_t bytes = 0;
  };
  /// Each thread writes to its own, so no two may share a line of the cache.
  struct alignas(128) Piece {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::vector<Span> rows;
    RowValues values;
  };

  [[nodiscard]] int lessons() const;
  void read_stretch();
  void cut_into_pieces(std::string_view text);
  void read_piece(std::string_view text, Piece& piece) const;

  TextWindow* window_;
  DataRows* rows_;
  const CellReader* cells_;
  /// The first `piece_count_` are in use. The others are kept for their memory.
  std::vector<Piece> pieces_;
  std::size_t piece_count_ = 0;
  /// The stretch's place in the input, and what had been learned when it was read.
  std::uint64_t begin_ = 0;
  std::uint64_t end_ = 0;
  int lessons_ = 0;
  /// The next row to offer.
  std::size_t piece_ = 0;
  std::size_t row_ = 0;
};

}  // namespace modelkeep::csv
