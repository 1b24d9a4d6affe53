#pragma once

#include <memory>

#include "models/kind.h"

namespace modelkeep {

/// Opens the kind `linear_map`, a transformer that is one matrix product, and perhaps another to go back.
[[nodiscard]] std::unique_ptr<Predictor> open_linear_map(Fields& fields);

}  // namespace modelkeep
