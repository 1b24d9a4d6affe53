#include "io/csv/recording.h"

#include <array>

#include "core/text.h"

namespace modelkeep::csv {

std::size_t Recording::read_some(std::span<std::byte> out) {
  if (position_ < kept_.size()) {
    const std::size_t count = kept_.copy(reinterpret_cast<char*>(out.data()), out.size(), position_);
    position_ += count;
    return count;
  }
  if (stopped_) std::string().swap(kept_);
  const std::size_t count = read_input(out);
  position_ = kept_.size();
  return count;
}

bool Recording::is_ready(std::chrono::milliseconds patience) {
  return position_ < kept_.size() || has_news(patience);
}

void Recording::record_more() {
  std::array<std::byte, std::size_t{16} << 10U> buffer{};
  read_input(buffer);
}

// A terminal would wait again after its end, so the end is remembered.
std::size_t Recording::read_input(std::span<std::byte> out) {
  const std::size_t count = ended_ ? 0 : input_->read_some(out);
  ended_ = count == 0;
  if (!stopped_) kept_ += text_of(out.first(count));
  return count;
}

}  // namespace modelkeep::csv
