#pragma once

#include <string>

#include "modelkeep/model.h"

namespace modelkeep {

/// The meaningful keys of an architecture, given as the path of a file or as JSON text.
[[nodiscard]] Record read_architecture(const std::string& architecture);

/// The runnable `network` that an architecture makes of weights.
[[nodiscard]] Model attach_architecture(const Model& weights, const std::string& architecture);

}  // namespace modelkeep
