#pragma once

// UBJSON (Universal Binary JSON), XGBoost's present format. Each value is a one-letter marker and its
// big-endian bytes. An array or object may announce a type for all its items ($) and their number (#), and
// then has no closing bracket.

#include <cstddef>
#include <span>

#include "io/json_document.h"

namespace modelkeep::xgboost {

/// Throws CorruptFile, with the offset, if the bytes are damaged or cut off.
[[nodiscard]] JsonDocument read_ubjson(std::span<const std::byte> bytes, std::size_t max_depth);

}  // namespace modelkeep::xgboost
