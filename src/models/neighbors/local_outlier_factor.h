#pragma once

#include <memory>

#include "models/kind.h"

namespace modelkeep {

/// Opens the kind `local_outlier_factor`, which finds the rows that lie in emptier places than their nearest
/// training points do.
[[nodiscard]] std::unique_ptr<Predictor> open_local_outlier_factor(Fields& fields);

}  // namespace modelkeep
