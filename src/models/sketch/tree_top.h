#pragma once

#include "models/sketch/sketch.h"

namespace modelkeep::sketch {

/// Whether an ensemble is stored as symmetric trees, and not as nodes.
[[nodiscard]] bool is_symmetric(const Record& fields);

/// The first few levels of an ensemble's first tree, in either of the forms that trees are stored in. The
/// ensemble must have a tree.
[[nodiscard]] Diagram tree_top(const Record& fields, const Features& inputs);

}  // namespace modelkeep::sketch
