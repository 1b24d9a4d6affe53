#pragma once

#include "formats/rustyml/layout.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::rustyml {

/// Finds the one type and release whose layout the bytes fit, within what the options and a sidecar state.
/// Throws StructureMismatch if several fit, or only one that is ruled out. If none does, throws CorruptFile
/// or, when none came near, UnsupportedFormat.
Parsed recognise(const Source& source, const LoadOptions& options);

}  // namespace modelkeep::rustyml
