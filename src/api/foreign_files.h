#pragma once

#include <optional>
#include <string_view>

#include "io/source.h"

namespace modelkeep {

/// A file that people mistake for a model, and what to tell them.
struct ForeignFile {
  std::string_view message;
  /// False if a model could begin the same way. The message is then shown only if no format opens the file.
  bool certain;
};

/// Looks only at the first bytes.
[[nodiscard]] std::optional<ForeignFile> recognise_foreign(const Source& source);

}  // namespace modelkeep
