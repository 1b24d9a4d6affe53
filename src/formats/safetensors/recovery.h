#pragma once

// A program that loads a portable file and saves it again often copies the metadata, and modelkeep's entries
// with it. They then describe another file. That cannot be told from damage to the header, so such a file is
// refused unless the caller asks to recover it. The old description can still vouch for single arrays.

#include "formats/safetensors/header.h"
#include "io/source.h"

namespace modelkeep::safetensors {

/// Reads the arrays of a file whose header has a `stale_description`, compares them with the checksums in
/// that, and warns of all that is unverified or lost.
void warn_of_recovery(const Source& source, const Header& header);

}  // namespace modelkeep::safetensors
