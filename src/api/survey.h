#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/safetensors/description.h"
#include "io/source.h"
#include "modelkeep/file.h"
#include "modelkeep/verify.h"

namespace modelkeep {

/// How much of a set of tensors in a safetensors file is wanted. Any other model is read whole.
enum class Depth : std::uint8_t { header, checksums, values };

/// What a file holds, found in as little memory as the depth allows.
struct Survey {
  /// Unless `has_values`, its tensors of numbers have null data.
  Model model;
  bool has_values;
  Verification summary;
  std::optional<safetensors::CheckpointInfo> checkpoint;
};

/// Throws what `load` would.
[[nodiscard]] Survey survey(const Source& source, const LoadOptions& options, Depth depth);

/// Whether a kind has no mathematics, so that its validation looks at no tensor's numbers.
[[nodiscard]] bool only_holds_data(std::string_view kind);

/// Whether the source is a safetensors file that `options` take as it is.
[[nodiscard]] bool opens_as_stored(const Source& source, const LoadOptions& options);

}  // namespace modelkeep
