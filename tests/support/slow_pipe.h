#pragma once

#include <cstddef>
#include <streambuf>
#include <string>
#include <utility>
#include <vector>

namespace modelkeep::testing {

/// Has nothing ready after each write, until its reader waits for the next.
class SlowPipe final : public std::streambuf {
 public:
  explicit SlowPipe(std::vector<std::string> writes) : writes_(std::move(writes)) {}
  [[nodiscard]] std::size_t writes_made() const { return made_; }

 private:
  int_type underflow() override {
    if (made_ == writes_.size()) return traits_type::eof();
    std::string& text = writes_[made_++];
    setg(text.data(), text.data(), text.data() + text.size());
    return traits_type::to_int_type(text.front());
  }

  std::vector<std::string> writes_;
  std::size_t made_ = 0;
};

}  // namespace modelkeep::testing
