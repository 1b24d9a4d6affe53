#pragma once

// modelkeep and the safetensors library both spell a header in one way: any metadata first, then each entry
// with its three keys in order, and no spaces. Such entries can be read in one quick pass, with no tree of
// JSON. This only recognises that spelling. It judges nothing, and any other header goes to the JSON parser.

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/function_ref.h"
#include "modelkeep/tensor.h"

namespace modelkeep::safetensors {

/// An entry as the header states it, not yet checked.
struct StatedEntry {
  std::string_view name;
  std::string_view code;
  Shape shape;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// The header is valid JSON if `metadata` is, and if `scan_entries` accepts `entries`.
struct HeaderParts {
  /// The value of __metadata__, or empty if the header does not start with that.
  std::string_view metadata;
  /// From the first entry to the end of the header.
  std::string_view entries;
};

/// Nothing if the header is spelled in another way, or has no entry.
[[nodiscard]] std::optional<HeaderParts> split_header(std::string_view header);
/// Calls `found` for each entry. Returns false as soon as anything is spelled in another way.
[[nodiscard]] bool scan_entries(std::string_view entries, FunctionRef<void(StatedEntry&)> found);

}  // namespace modelkeep::safetensors
