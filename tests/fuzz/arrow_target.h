#pragma once

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

/// Draws an Arrow stream from the bytes, and reads it. Its buffers are as long as it says, which no reader
/// can check, but they may hold anything.
bool parse_arrow(Input input);

}  // namespace modelkeep::fuzz
