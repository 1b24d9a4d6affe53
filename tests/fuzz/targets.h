#pragma once

#include <cstddef>
#include <span>
#include <string_view>

namespace modelkeep::fuzz {

/// Takes any bytes. Throws only if the library breaks a promise.
using Target = void (*)(std::span<const std::byte> input);

/// Throws std::out_of_range for an unknown name.
[[nodiscard]] Target target_named(std::string_view name);

}  // namespace modelkeep::fuzz
