#pragma once

// A conversion may write over its own input, which may be the only copy. So it must lose nothing there.

#include "formats/format.h"

namespace modelkeep {

/// Opens a file that its conversion will replace, and throws InvalidInput if something would be lost by that.
/// `format_for` gives the format that a model will be written in.
[[nodiscard]] Contents open_to_replace(const Source& input, LoadOptions reading, const SaveOptions& writing,
                                       FunctionRef<const Format&(const Model&)> format_for);

}  // namespace modelkeep
