#pragma once

#include <memory>

#include "models/kind.h"

namespace modelkeep::network {

/// `Kind::open` for a network with its architecture.
[[nodiscard]] std::unique_ptr<Predictor> open_network(Fields& fields);

}  // namespace modelkeep::network
