#pragma once

#include <optional>
#include <string_view>

#include "io/source.h"

namespace modelkeep {

/// A file that people mistake for a model, and what to tell them.
struct ForeignFile {
  std::string_view message;
  /// False if a headerless model could begin the same way by chance.
  bool certain;
};

[[nodiscard]] std::optional<ForeignFile> recognise_foreign(const Source& source);

}  // namespace modelkeep
