#pragma once

#include <utility>

#include "modelkeep/model.h"

namespace modelkeep {

/// The two models, without what only tells which program saved them, so that `diff` finds the same named
/// arrays at the same paths. It never looks at a tensor's values, and so also takes outlines.
[[nodiscard]] std::pair<Model, Model> comparable_forms(const Model& first, const Model& second);

}  // namespace modelkeep
