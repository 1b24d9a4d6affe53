#include "io/json_lines/line_input.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/work_scope.h"
#include "io/foreign_rows.h"

namespace modelkeep::jsonl {
namespace {

constexpr std::size_t max_read_size = std::size_t{1} << 20U;

}  // namespace

std::span<const Line> LineInput::next(std::size_t most) {
  lines_.clear();
  for (split(most); lines_.empty() && !ended_; split(most)) read_more();
  return lines_;
}

void LineInput::split(std::size_t most) {
  const std::string_view held(buffer_.data(), end_);
  while (lines_.size() < most) {
    searched_ = std::min(held.find('\n', searched_), end_);
    if (searched_ == end_) break;
    end_line(searched_);
    begin_ = ++searched_;
  }
  if (!lines_.empty() || begin_ == end_) return;
  // What is left has no line feed. If it is too long already, that is said without waiting for its end.
  if (!ended_ && !is_skipping_ && end_ - begin_ <= max_line_bytes) return;
  end_line(end_);
  is_skipping_ = true;
  begin_ = end_;
}

void LineInput::end_line(std::size_t stop) {
  if (std::exchange(is_skipping_, false)) return;
  const std::size_t size = stop - begin_;
  lines_.push_back({{buffer_.data() + begin_, size > max_line_bytes ? 0 : size}, size > max_line_bytes});
}

void LineInput::read_more() {
  if (begin_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= begin_;
    searched_ -= std::exchange(begin_, 0);
  }
  buffer_.resize(std::max(buffer_.size(), end_ + read_size_ + line_padding));
  const std::size_t count =
      bytes_->read_some(std::as_writable_bytes(std::span(buffer_)).subspan(end_, read_size_));
  if (bytes_read_ == 0) refuse_foreign_rows({buffer_.data(), count});
  if (count == read_size_) read_size_ = std::min(2 * read_size_, max_read_size);
  bytes_read_ += count;
  end_ += count;
  ended_ = count == 0;
  const std::uint64_t total = bytes_->size().value_or(0);
  report_progress(std::min(bytes_read_, total), total);
}

}  // namespace modelkeep::jsonl
