#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// Where an encoder's bytes go. Small writes are cheap.
class ByteSink {
 public:
  ByteSink() = default;
  ByteSink(const ByteSink&) = delete;
  ByteSink& operator=(const ByteSink&) = delete;
  virtual ~ByteSink() = default;

  virtual void write(std::span<const std::byte> bytes) = 0;
  /// Says, before the first write, exactly how many bytes will come. Optional; it speeds up large output.
  virtual void reserve(std::uint64_t /*total*/) {}

  /// Whether the sink can go back. A pipe cannot.
  [[nodiscard]] virtual bool can_write_at() const { return false; }
  /// Replaces bytes that were written before. Call it only if `can_write_at`.
  virtual void write_at(std::uint64_t /*offset*/, std::span<const std::byte> /*bytes*/) {
    throw std::logic_error("this sink cannot go back");
  }

  void write_text(std::string_view text) { write(bytes_of(text)); }
};

/// Gathers the bytes in memory.
class MemorySink final : public ByteSink {
 public:
  void write(std::span<const std::byte> bytes) override {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }
  void reserve(std::uint64_t total) override { bytes_.reserve(total); }

  [[nodiscard]] Bytes take() && { return std::move(bytes_); }

 private:
  Bytes bytes_;
};

}  // namespace modelkeep
