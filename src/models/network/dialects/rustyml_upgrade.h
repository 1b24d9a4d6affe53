#pragma once

#include "modelkeep/model.h"

namespace modelkeep::network {

/// `Dialect::needs_upgrade`: whether the weights came from RustyML 0.13 or older.
[[nodiscard]] bool is_old_rustyml(const Model& weights);

/// `Dialect::upgrade`: rewrites such weights and their architecture as today's layers, which take and give
/// samples in that release's order. Throws UnsupportedFormat, naming the layer, for arithmetic that today's
/// layers cannot do.
void upgrade_old_rustyml(Record& architecture, Model& weights);

}  // namespace modelkeep::network
