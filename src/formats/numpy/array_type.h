#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "formats/arrays/view.h"
#include "modelkeep/record.h"

namespace modelkeep::numpy {

/// A NumPy dtype that modelkeep can hold.
struct ArrayType {
  arrays::ElementType element;
  /// For a dtype that a Tensor lacks, and whose elements are therefore split into plain numbers: its
  /// little-endian description, such as "<M8[s]".
  std::string split_description = {};

  [[nodiscard]] bool is_text() const { return split_description.starts_with("<U"); }
  /// The value of an array, given the tensor that its view makes.
  [[nodiscard]] Value array_of(Value tensor) const;
};

/// Reads a description such as "<f4", "|b1", ">U12" or "<M8[ns]". Empty for objects, records and long
/// doubles.
[[nodiscard]] std::optional<ArrayType> array_type(std::string_view description);

/// A tensor of text from a `split` one of UTF-32, whose last axis runs along each text.
[[nodiscard]] Tensor text_tensor(const Tensor& characters);

}  // namespace modelkeep::numpy
