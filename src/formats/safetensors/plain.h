#pragma once

// A plain file holds named arrays and text metadata, and nothing else.

#include <string>
#include <vector>

#include "formats/contents.h"

namespace modelkeep::safetensors {

/// What a plain file could not hold of this model, in words, such as `"epoch"` or `the kind "kmeans"`.
[[nodiscard]] std::vector<std::string> lost_in_plain_file(const Model& model);

/// The contents as a flat set of the kind `tensors`. Its arrays have the names that a portable file gives
/// them, and a tied tensor is there under each of its names. Warns of whatever is lost.
[[nodiscard]] Contents plain_contents(const Contents& contents);

}  // namespace modelkeep::safetensors
