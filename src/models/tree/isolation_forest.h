#pragma once

#include <memory>

#include "models/kind.h"

namespace modelkeep {

/// The `Kind::open` of "isolation_forest".
[[nodiscard]] std::unique_ptr<Predictor> open_isolation_forest(Fields& fields);

}  // namespace modelkeep
