#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>

#include "io/byte_input.h"

namespace modelkeep::csv {

/// Keeps the bytes that are read from a pipe, so that they can be read again from the top.
class Recording final : public ByteInput {
 public:
  /// `input` must outlive this.
  explicit Recording(ByteInput& input) : input_(&input) {}

  std::size_t read_some(std::span<std::byte> out) override;
  bool is_ready(std::chrono::milliseconds patience) override;

  /// How many bytes it has kept.
  [[nodiscard]] std::size_t kept() const { return kept_.size(); }
  [[nodiscard]] bool has_ended() const { return ended_; }
  /// Whether the input has more than is kept, or has ended. It may wait up to `patience` for that.
  [[nodiscard]] bool has_news(std::chrono::milliseconds patience) {
    return ended_ || input_->is_ready(patience);
  }
  /// Waits for more of the input, and keeps it for later.
  void record_more();
  void rewind() { position_ = 0; }
  /// Keeps no more. It cannot be rewound after this.
  void stop() { stopped_ = true; }

 private:
  std::size_t read_input(std::span<std::byte> out);

  ByteInput* input_;
  std::string kept_;
  std::size_t position_ = 0;
  bool ended_ = false;
  bool stopped_ = false;
};

}  // namespace modelkeep::csv
