#pragma once

#include <filesystem>
#include <string>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/record.h"

namespace modelkeep {

struct InspectOptions {
  /// Gives the description as JSON for programs, in place of an indented tree for people.
  bool json = false;
  /// Adds each tensor's range, mean, count of non-finite values and histogram.
  bool stats = false;
  LoadOptions load = {};
};

/// Describes a model file: its format, settings, and the shapes and sizes of its tensors. Control characters
/// are escaped, so the text is safe to print.
///
/// Throws what `load` would. Without `stats`, though, only the header of a large set of tensors is read, so
/// damage to their data goes unnoticed; `verify` finds it.
[[nodiscard]] MODELKEEP_API std::string inspect(const std::filesystem::path& path,
                                                const InspectOptions& options = {});

/// Writes a value as the JSON export does. The result is always valid JSON: NaN and infinity, for which JSON
/// has no numbers, become strings.
[[nodiscard]] MODELKEEP_API std::string to_json(const Value& value);

}  // namespace modelkeep
