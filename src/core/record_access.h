#pragma once

#include <cstddef>

#include "modelkeep/record.h"

namespace modelkeep {

/// What the library may do to a Record beyond its public interface.
struct RecordAccess {
  /// An empty record with room for `fields`, so that filling it moves none of them.
  [[nodiscard]] static Record with_room(std::size_t fields);
};

}  // namespace modelkeep
