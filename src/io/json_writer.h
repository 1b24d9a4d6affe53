#pragma once

#include "io/byte_sink.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// Indented, strictly valid JSON that is safe to print, and a final newline (see docs/inspecting.md).
void write_json(const Value& value, ByteSink& sink);

}  // namespace modelkeep
