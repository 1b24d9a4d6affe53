#pragma once

#include <optional>
#include <string>

#include "io/source.h"

namespace modelkeep {

/// A file that people mistake for a model, and what to tell them.
struct ForeignFile {
  std::string message;
  /// False if a model could begin the same way. The message is then shown only if no format opens the file.
  bool certain;
};

/// Goes by the first bytes. Gives nothing for a zip archive or pickle that is a file of some format.
[[nodiscard]] std::optional<ForeignFile> recognise_foreign(const Source& source);

}  // namespace modelkeep
