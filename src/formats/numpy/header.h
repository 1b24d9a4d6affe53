#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/file_part.h"
#include "modelkeep/tensor.h"

namespace modelkeep::numpy {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

/// What a .npy file says of its array.
struct Header {
  /// The dtype, such as "<f4".
  std::string description;
  bool fortran_order = false;
  Shape shape;
  /// Where the data starts.
  std::uint64_t size = 0;
};

/// Reads the header at the start of a stream. Throws UnsupportedFormat for a newer version and for an array
/// of records.
[[nodiscard]] Header read_header(PartStream& stream);

}  // namespace modelkeep::numpy
