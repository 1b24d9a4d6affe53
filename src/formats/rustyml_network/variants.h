#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "formats/rustyml/release.h"

namespace modelkeep::rustyml_network {

/// One array of a variant, under the name that formats 3 and 4 give it.
struct ArraySlot {
  std::string_view name;
  std::size_t rank;
};

/// A variant of format 1's enum `LayerWeight`, named after the layer type that uses it.
struct WeightVariant {
  std::string_view name;
  std::vector<ArraySlot> slots;
};

/// The variant of weightless layers, and the last that 0.14 has.
inline constexpr std::size_t empty_variant = 13;

/// By their number in the file.
[[nodiscard]] const std::vector<WeightVariant>& variants();
[[nodiscard]] std::optional<std::size_t> variant_named(std::string_view name);

/// The built-in types of 0.14 have their own variant or none. Any other name may be a user's own layer, even
/// if a later release took it, and that may use any variant.
[[nodiscard]] bool may_use_variant(std::string_view layer_type, std::size_t variant);

[[nodiscard]] bool is_usually_trainable(std::string_view array_name);

/// The release that added a layer type; 0.14 for older types and for the user's own.
[[nodiscard]] rustyml::Release first_release_with(std::string_view layer_type);

}  // namespace modelkeep::rustyml_network
