#pragma once

// What `inspect`, `verify` and the listing of checkpoints know of a file. A model with mathematics is always
// read whole, because validating it means looking at its numbers. But a safetensors file that only holds data
// may be larger than memory, so of such a file no more is read, or kept, than the caller asks for.

#include <cstdint>
#include <optional>

#include "formats/safetensors/description.h"
#include "io/source.h"
#include "modelkeep/file.h"
#include "modelkeep/verify.h"

namespace modelkeep {

enum class ReadDepth : std::uint8_t {
  /// Reads the names, dtypes and shapes of the tensors.
  header,
  /// Also checks their data, a piece at a time, and keeps none of it.
  checksums,
  /// Reads and keeps everything.
  values,
};

struct FileOverview {
  /// Unless `has_values`, its tensors of numbers have a dtype and a shape but null data, which must not be
  /// read.
  Model model;
  bool has_values;
  Verification summary;
  std::optional<safetensors::CheckpointInfo> checkpoint;
};

/// Throws what `load` would.
[[nodiscard]] FileOverview read_overview(const Source& source, const LoadOptions& options, ReadDepth depth);

/// Whether the source is a safetensors file and no option, such as an architecture, changes what it opens as.
/// Only then may it be read in part, without going through `open_source`.
[[nodiscard]] bool opens_as_stored(const Source& source, const LoadOptions& options);

}  // namespace modelkeep
