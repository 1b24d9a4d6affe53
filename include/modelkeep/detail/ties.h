#pragma once

#include "modelkeep/export.h"
#include "modelkeep/record.h"

namespace modelkeep::detail {

/// Whether `untie_tensors` would change anything, and throws as that does. It spares the Python package a
/// copy of each large record. It is not part of the stable interface.
[[nodiscard]] MODELKEEP_API bool has_ties(const Record& fields);

}  // namespace modelkeep::detail
