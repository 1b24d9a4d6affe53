#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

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

inline constexpr std::size_t hex64_digits = 16;

/// 16 lowercase digits, the most significant first.
[[nodiscard]] std::string to_hex64(std::uint64_t value);
/// Takes only what `to_hex64` gives.
[[nodiscard]] std::optional<std::uint64_t> from_hex64(std::string_view digits);

/// Two lowercase digits for each byte.
[[nodiscard]] std::string to_hex(std::string_view bytes);
/// Takes only what `to_hex` gives.
[[nodiscard]] std::optional<std::string> from_hex(std::string_view digits);

}  // namespace modelkeep
