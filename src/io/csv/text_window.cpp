#include "io/csv/text_window.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>

namespace modelkeep::csv {

TextWindow::TextWindow(std::string start, ByteInput* rest, Pace pace)
    : buffer_(std::move(start)), end_(buffer_.size()), rest_(rest), pace_(pace) {}

void TextWindow::consume(std::size_t bytes) {
  begin_ += bytes;
  position_ += bytes;
  after_return_ = begin_ == end_ && buffer_[end_ - 1] == '\r';
}

void TextWindow::top_up(std::size_t size) {
  while (!has_ended() && text().size() < size && (pace_ == Pace::whole_blocks || rest_->is_ready(patience())))
    read_once(size);
}

bool TextWindow::prepare_to_top_up(std::size_t size) {
  if (has_ended() || !rest_->size()) return false;
  // With room to spare, the text seldom has to be moved to the front.
  if (buffer_.size() < 2 * size) buffer_.resize(2 * size);
  make_room(size);
  return true;
}

// An unfinished row is split again from its start, so the window doubles to keep a long one cheap.
bool TextWindow::extend(bool may_wait) {
  const std::size_t size = std::max(2 * text().size(), std::size_t{64} << 10U);
  if (pace_ == Pace::as_rows_arrive && !may_wait && !rest_->is_ready(patience())) return false;
  read_once(size);
  top_up(size);
  return true;
}

void TextWindow::make_room(std::size_t size) {
  if (begin_ + size <= buffer_.size()) return;
  std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
  end_ -= std::exchange(begin_, 0);
  if (size > buffer_.size()) buffer_.resize(size);
}

void TextWindow::read_once(std::size_t size) {
  make_room(size);
  const auto room = std::as_writable_bytes(std::span(buffer_)).subspan(end_, size - text().size());
  const bool fully = pace_ == Pace::whole_blocks;
  last_read_ = fully ? rest_->read_fully(room) : rest_->read_some(room);
  if (last_read_ < (fully ? room.size() : 1)) rest_ = nullptr;
  end_ += last_read_;
  if (std::exchange(after_return_, false) && text().starts_with('\n')) consume(1);
}

/// A writer that sends a pipeful at a time is about to send the next, and large blocks are read faster. One
/// that sends little may be waiting for its answer.
std::chrono::milliseconds TextWindow::patience() const {
  constexpr std::size_t bulk_bytes = std::size_t{16} << 10U;
  constexpr std::size_t long_row_bytes = std::size_t{4} << 20U;
  if (text().size() > long_row_bytes) return std::chrono::milliseconds(20);
  return std::chrono::milliseconds(last_read_ >= bulk_bytes ? 1 : 0);
}

}  // namespace modelkeep::csv
