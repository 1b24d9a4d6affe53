#pragma once

#include <cstdint>
#include <string_view>

namespace modelkeep::pipeline {

/// CityHash64 as Geoff Pike and Jyrki Alakuijala defined it in version 1.0. Later versions, and FarmHash,
/// give other values, so no packaged library can stand in for this.
[[nodiscard]] std::uint64_t city_hash(std::string_view text);

}  // namespace modelkeep::pipeline
