#pragma once

#include "modelkeep/record.h"

namespace modelkeep {

/// Applies `changes` to a model's notes, as Model::with_notes describes, and throws what that does.
[[nodiscard]] Record changed_notes(Record notes, const Record& changes);

}  // namespace modelkeep
