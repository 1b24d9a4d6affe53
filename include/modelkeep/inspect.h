#pragma once

#include <filesystem>
#include <string>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/record.h"

namespace modelkeep {

struct InspectOptions {
  /// JSON for programs (see docs/inspecting.md) in place of a tree for people.
  bool json = false;
  /// Adds each tensor's range, mean, count of non-finite values and histogram.
  bool stats = false;
  LoadOptions load = {};
};

/// Describes a file's format, settings, shapes and sizes in text that is safe to print. Throws what `load`
/// would, but without `stats` only the header of a large set of tensors is read.
[[nodiscard]] MODELKEEP_API std::string inspect(const std::filesystem::path& path,
                                                const InspectOptions& options = {});

/// Strictly valid JSON, written as in the JSON export.
[[nodiscard]] MODELKEEP_API std::string to_json(const Value& value);

}  // namespace modelkeep
