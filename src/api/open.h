#pragma once

#include <string_view>

#include "formats/format.h"

namespace modelkeep {

/// A decoded file, with the name of the format that it turned out to be.
struct Opened {
  std::string_view format;
  Decoded decoded;
};

/// Finds the source's format, decodes it and attaches the architecture, if any. Errors name the source.
[[nodiscard]] Opened open_source(const Source& source, const LoadOptions& options);

}  // namespace modelkeep
