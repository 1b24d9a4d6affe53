#pragma once

#include <cstddef>

#include "modelkeep/model.h"

namespace modelkeep {

/// Runs the rows in the model's `probes` field (see docs/scikit-learn.md) and returns how many there are:
/// 0 for a model with none. Throws CorruptFile if the field is malformed or an answer differs from the
/// stored one, and UnsupportedFormat for a part of it that this release does not know.
std::size_t replay_probes(const Model& model);

}  // namespace modelkeep
