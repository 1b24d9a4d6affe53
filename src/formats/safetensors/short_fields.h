#pragma once

// Version 1 spells each array's name four times: in its entry, as a field's name, where that field refers to
// it, and beside its checksum. With tens of thousands of arrays, that makes a header too long for other
// programs. Version 2 refers to an array by its position, and takes fields' names from their arrays.

#include <string>

#include "formats/safetensors/flat_fields.h"

namespace modelkeep::safetensors {

/// Appends `flat.fields_json` as version 2 writes it.
void append_short_fields(std::string& out, const FlatFields& flat);

}  // namespace modelkeep::safetensors
