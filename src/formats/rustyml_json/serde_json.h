#pragma once

#include <string_view>

#include "io/source.h"
#include "modelkeep/record.h"

/// RustyML 0.8 to 0.12 save a model by passing its struct to serde_json, Rust's usual JSON library.
namespace modelkeep::rustyml {

/// The first key of the JSON object that the source starts with. Empty for anything else, and for a table
/// that has an object on each line. It looks only at the first bytes.
[[nodiscard]] std::string_view first_json_key(const Source& source);

/// Reads a file that holds one JSON object. Arrays of floats become f64 tensors, whether they are nested
/// lists or ndarray's `{"v": 1, "dim": [...], "data": [...]}`. In a tensor, null becomes NaN, since
/// serde_json writes that for every number that is not finite. Throws CorruptFile, or UnsupportedFormat if
/// the file does not start as a JSON object.
[[nodiscard]] Record read_serde_json(const Source& source);

}  // namespace modelkeep::rustyml
