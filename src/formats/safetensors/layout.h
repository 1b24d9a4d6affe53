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
struct Layout {
  Layout(std::string_view kind, const Record& fields);

  /// In the order in which the fields hold them, each under a name of its own.
  std::vector<Array> arrays;
  Metadata metadata;
  std::string fields_json;
  /// The characters and offsets of text tensors, which have no such form in memory.
  std::deque<Tensor> packed_text;
};

/// A double as the description holds it.
void append_double(std::string& out, double number);
void append_shape(std::string& out, const Shape& shape);

/// Throws UnsupportedFormat if a header of this size, or one at least as large, cannot be read back.
void check_header_size(std::size_t bytes);

}  // namespace modelkeep::safetensors
