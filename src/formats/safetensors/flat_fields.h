#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "formats/safetensors/container.h"
#include "modelkeep/record.h"

namespace modelkeep::safetensors {

/// An entry to be written, and where its bytes are.
struct Array {
  Entry entry;
  const std::byte* data = nullptr;
};

/// A model's fields taken apart into the container's arrays and metadata, and the JSON that refers to them.
/// It borrows from the fields. Throws UnsupportedFormat if they are past the format's limits.
struct FlatFields {
  FlatFields(std::string_view kind, const Record& fields, const Record& notes = {});

  /// The arrays in the order of the fields. No two have the same name.
  std::vector<Array> arrays;
  Metadata metadata;
  std::string fields_json;
  /// A tensor of text is stored as two arrays: all its characters, and the offset of each text among them.
  /// They are made for the save, and kept alive here.
  std::deque<Tensor> packed_text;
};

/// Whether a field of a flat set's `metadata` can stand in the header's metadata.
[[nodiscard]] bool fits_metadata(const Field& field);

/// Appends a double as a JSON number, or as its bits if it is NaN or infinite.
void append_double(std::string& out, double number);
void append_shape(std::string& out, const Shape& shape);

/// Throws UnsupportedFormat if a header of this many bytes would be too large to be read back.
void check_header_size(std::size_t bytes);

}  // namespace modelkeep::safetensors
