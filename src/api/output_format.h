#pragma once

#include <filesystem>
#include <string_view>

#include "formats/format.h"

namespace modelkeep {

/// The name of modelkeep's own format, which holds any model.
inline constexpr std::string_view portable_name = "safetensors";

/// Whether some format of this name has an encoder.
[[nodiscard]] bool can_write(std::string_view name);

/// The format that a save writes: the one that the options name, or else the one that the path's extension
/// stands for. `path` is null for a save to bytes. Throws InvalidInput if the options do not settle it or do
/// not suit it, and UnsupportedFormat if it cannot hold the model.
[[nodiscard]] const Format& chosen_format(const Model& model, const std::filesystem::path* path,
                                          const SaveOptions& options);

}  // namespace modelkeep
