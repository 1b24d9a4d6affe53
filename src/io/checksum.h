#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

struct XXH3_state_s;

namespace modelkeep {

/// XXH3-64 with seed 0, on the widest vectors that the CPU has.
[[nodiscard]] std::uint64_t checksum_of(std::span<const std::byte> bytes);

/// The same checksum, of bytes that come in pieces.
class RunningChecksum {
 public:
  RunningChecksum();

  void add(std::span<const std::byte> bytes);
  [[nodiscard]] std::uint64_t value() const;

 private:
  std::shared_ptr<XXH3_state_s> state_;
};

}  // namespace modelkeep
