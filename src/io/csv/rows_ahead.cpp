#include "io/csv/rows_ahead.h"

#include <algorithm>

#include "core/parallel.h"

namespace modelkeep::csv {
namespace {

constexpr std::size_t piece_bytes = std::size_t{32} << 10U;
constexpr std::size_t stretch_bytes_per_thread = std::size_t{512} << 10U;
constexpr std::size_t max_stretch_bytes = std::size_t{4} << 20U;
/// A column may be selected many times, so a piece's values are not bounded by its text alone.
constexpr std::size_t max_piece_values = 2 * piece_bytes;

int lessons_of(const Splitter& splitter, const CellReader& cells) {
  return cells.lessons() + (splitter.reads_backslash_escapes() ? 1 : 0);
}

}  // namespace

int RowsAhead::lessons() const { return lessons_of(rows_->splitter(), *cells_); }

RowRun RowsAhead::take(std::size_t max_rows, std::size_t max_bytes) {
  if (!rows_->is_among_records()) return {};
  if (is_used_up()) read_stretch();
  const std::uint64_t here = window_->position() - begin_;
  for (; piece_ < piece_count_; ++piece_, row_ = 0) {
    const std::vector<Span>& spans = pieces_[piece_].rows;
    while (row_ < spans.size() && spans[row_].begin < here) ++row_;
    if (row_ == spans.size()) continue;
    RowRun run{&pieces_[piece_].values, row_};
    std::uint64_t end = here;
    for (const std::size_t last = row_ + std::min(max_rows, spans.size() - row_);
         row_ < last && spans[row_].begin == end && run.bytes < max_bytes; ++row_) {
      end = spans[row_].end;
      run.bytes += spans[row_].bytes;
    }
    run.count = row_ - run.first;
    if (run.count > 0) rows_->skip(run.count, end - here);
    return run;
  }
  return {};
}

void RowsAhead::read_stretch() {
  const std::size_t size = std::min(stretch_bytes_per_thread * thread_count(), max_stretch_bytes);
  window_->top_up(size);
  const std::string_view text = window_->text().substr(0, size);
  begin_ = window_->position();
  lessons_ = lessons();
  piece_ = row_ = piece_count_ = 0;
  if (text.size() >= piece_bytes) cut_into_pieces(window_->text().substr(0, size + 1));
  end_ = begin_ + (piece_count_ == 0 ? text.size() : pieces_[piece_count_ - 1].end);
  if (piece_count_ == 0) return;
  // One more task reads the next stretch meanwhile.
  const bool reads_on = window_->prepare_to_top_up(2 * size);
  const std::string_view stretch = window_->text();
  parallel_for(piece_count_ + 1, 1, [&](std::size_t task, std::size_t /*end*/) {
    if (task > 0) {
      read_piece(stretch, pieces_[task - 1]);
    } else if (reads_on) {
      window_->top_up(2 * size);
    }
  });
}

/// Each piece ends at the end of a line. The last byte of `text` only shows whether an LF follows a CR.
void RowsAhead::cut_into_pieces(std::string_view text) {
  const std::size_t last = text.substr(0, text.size() - 1).find_last_of("\r\n");
  if (last == std::string_view::npos) return;
  for (std::size_t begin = 0; begin <= last; begin = pieces_[piece_count_++].end) {
    const std::size_t from = std::min(begin + piece_bytes, last);
    if (piece_count_ == pieces_.size()) pieces_.emplace_back();
    pieces_[piece_count_].begin = begin;
    pieces_[piece_count_].end = past_line_end(text, from + line_end(text.substr(from)));
  }
}

void RowsAhead::read_piece(std::string_view text, Piece& piece) const {
  Splitter splitter = rows_->splitter();
  CellReader cells = cells_->silent_copy();
  RowValues& values = piece.values;
  piece.rows.clear();
  values.clear();
  Row row;
  try {
    for (std::size_t begin = piece.begin, taken = 0;
         values.number_count + values.texts.size() < max_piece_values; begin += taken) {
      taken = splitter.split(text.substr(begin, piece.end - begin), false, row);
      if (taken == 0) return;
      if (!rows_->is_ordinary(row)) continue;
      cells.read(row, values);
      if (lessons_of(splitter, cells) != lessons_) return;
      piece.rows.emplace_back() = {static_cast<std::uint32_t>(begin),
                                   static_cast<std::uint32_t>(begin + taken),
                                   static_cast<std::uint32_t>(row.bytes())};
    }
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): if this is really a row, it is read again
  }
}

}  // namespace modelkeep::csv
