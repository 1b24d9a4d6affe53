#pragma once

#include "formats/format.h"
#include "formats/rustyml/saved_type.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::rustyml {

/// Reads a file as the one type that its bytes fit, within what the options and a sidecar state. Throws
/// StructureMismatch if several types fit, or if the file is of another type or release than was stated. If
/// none fits, throws CorruptFile, or UnsupportedFormat if the file does not even begin like any of them.
Parsed recognise(const Source& source, const LoadOptions& options);

/// Gives the warnings of a file that has been accepted, and returns it as a Format's decoder does.
Decoded announce(Parsed parsed, const Source& source);

}  // namespace modelkeep::rustyml
