#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::testing {

/// Every type of value, at its edges. The frozen fixture of kind `record` holds it, so it never changes.
inline Record varied_record() {
  using Doubles = std::numeric_limits<double>;
  const auto nan_with_payload = std::bit_cast<double>(std::uint64_t{0xFFF4'0000'0000'BEEF});
  const Tensor pair(std::vector<float>{1.5F, -0.0F});
  return {
      {"null", Value()},
      {"flags", List{true, false}},
      {"integers",
       List{0, -1, std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()}},
      {"unsigned", List{0U, std::numeric_limits<std::uint64_t>::max()}},
      {"doubles", List{1.0, -0.0, 0.1, 1e22, 1e21, 123456789012345680000.0, Doubles::denorm_min(),
                       Doubles::max(), -Doubles::infinity(), nan_with_payload}},
      {"text", List{"", "é \"quoted\" \\ \n\x1b[2J 日本", std::string("a\0b", 3), "\xff\xfe"}},
      {"bytes", Bytes{std::byte{0}, std::byte{255}}},
      {"scalar", Tensor(std::vector<double>{nan_with_payload}, {})},
      {"empty", Tensor(std::vector<std::int16_t>{}, {3, 0})},
      {"mask", Tensor(std::vector<bool>{true, false, true})},
      {"wide", Tensor(std::vector<std::uint64_t>{std::numeric_limits<std::uint64_t>::max()})},
      {"labels", Tensor(std::vector<std::string>{"Adélie", "", "\xff", "x"}, {2, 2})},
      {"nested", List{List{}, Record{}, List{List{pair}}, Tagged("tuple", List{1, Tagged("\xff", pair)})}},
      {"a", Record{{"b", pair}}},
      {"a.b", pair},
      {"a.b#2", pair},
      {"", pair},
      {"__metadata__", pair},
      {"\xc3", pair},
  };
}

}  // namespace modelkeep::testing
