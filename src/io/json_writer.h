#pragma once

#include "core/sizes.h"
#include "io/byte_sink.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// Indented, strictly valid JSON that is safe to print, and a final newline (see docs/inspecting.md).
/// Lists and records that lie within `spread_levels` others are written on one line.
void write_json(const Value& value, ByteSink& sink, std::size_t spread_levels = any_extent);

}  // namespace modelkeep
