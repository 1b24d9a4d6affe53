#pragma once

// The ways of opening a source whose format is not known yet. Errors are those that `load` documents, and
// name the source, which must outlive any reader or contents that come from it.

#include <memory>
#include <optional>
#include <string_view>

#include "formats/format.h"

namespace modelkeep {

/// A decoded file, with the name of the format that it turned out to be.
struct Opened {
  std::string_view format;
  Decoded decoded;
};

/// Finds the source's format, decodes it and attaches the architecture, if any.
[[nodiscard]] Opened open_source(const Source& source, const LoadOptions& options);

struct OpenedReader {
  std::string_view format;
  std::shared_ptr<const TensorReader> reader;
};

/// Reads only the table of contents. Gives nothing if the format has no reader, or if an option such as an
/// architecture changes what the file opens as.
[[nodiscard]] std::optional<OpenedReader> open_reader(const Source& source, const LoadOptions& options);

struct OpenedContents {
  std::string_view format;
  /// Its `type` is never empty.
  FileFacts facts;
  Contents contents;
};

/// Leaves the tensors in the file where it can, since a file that only holds data may be larger than memory.
/// A model with mathematics is read whole, because validating it means looking at its numbers.
[[nodiscard]] OpenedContents open_contents(const Source& source, const LoadOptions& options);
/// The same, for a caller that has called `open_reader` already.
[[nodiscard]] OpenedContents open_contents(const Source& source, const LoadOptions& options,
                                           std::optional<OpenedReader> stored);

}  // namespace modelkeep
