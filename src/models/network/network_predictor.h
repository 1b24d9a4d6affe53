#pragma once

#include <memory>

#include "models/kind.h"

namespace modelkeep::network {

/// `Kind::open` for the kinds `network` and `graph`. They differ only in that a graph has `nodes`. It is a
/// kind of its own so that a reader which cannot follow wiring refuses it by name, and never runs it as a
/// chain.
[[nodiscard]] std::unique_ptr<Predictor> open_chain(Fields& fields);
[[nodiscard]] std::unique_ptr<Predictor> open_graph(Fields& fields);

}  // namespace modelkeep::network
