#pragma once

#include "modelkeep/export.h"

namespace modelkeep::detail {

/// Removes the temporary files of the saves under way. It is for the command, which calls it from the handler
/// of a signal that ends the process, on the only thread that saves. It is not part of the stable interface.
MODELKEEP_API void remove_temporary_files() noexcept;

}  // namespace modelkeep::detail
