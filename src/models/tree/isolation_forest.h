#pragma once

#include <memory>

#include "models/kind.h"

namespace modelkeep {

[[nodiscard]] std::unique_ptr<Predictor> open_isolation_forest(Fields& fields);

}  // namespace modelkeep
