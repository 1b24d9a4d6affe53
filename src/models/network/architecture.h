#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/model.h"

// An architecture is a JSON document with the layers and settings that a file of weights lacks.
namespace modelkeep {
namespace network {

/// The top-level keys of an architecture that become fields of the network, in the order of a template.
[[nodiscard]] std::vector<std::string_view> architecture_keys();

}  // namespace network

/// The `architecture_keys` of an architecture, which is given as the path of a file or as JSON text.
[[nodiscard]] Record read_architecture(const std::string& architecture);

/// The runnable `network` that an architecture makes of weights.
[[nodiscard]] Model attach_architecture(const Model& weights, const std::string& architecture);

}  // namespace modelkeep
