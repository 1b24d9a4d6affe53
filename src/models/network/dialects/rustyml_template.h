#pragma once

#include "modelkeep/record.h"

namespace modelkeep::network {

/// `Dialect::blank_architecture` for the fields of a RustyML file: each layer's type and the sizes that its
/// weights show, a blank for each setting that the file does not store, and the shapes that the file notes.
[[nodiscard]] Record blank_rustyml_architecture(const Record& weights);

}  // namespace modelkeep::network
