#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

namespace modelkeep {

/// XXH3-64 with seed 0, with the vector instructions that the CPU has.
[[nodiscard]] std::uint64_t checksum_of(std::span<const std::byte> bytes);

/// The same checksum, of bytes that come in pieces.
class RunningChecksum {
 public:
  RunningChecksum();

  void add(std::span<const std::byte> bytes);
  [[nodiscard]] std::uint64_t value() const;

 private:
  std::shared_ptr<void> state_;
};

}  // namespace modelkeep
