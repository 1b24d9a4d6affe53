#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "io/byte_reader.h"
#include "io/source.h"

namespace modelkeep {

/// A ByteReader for a file that is nearly all tensors. It reads the file into memory once, and the tensors
/// point into that memory instead of being copied out, which halves the memory and the page faults of a load.
class WeightReader : public ByteReader {
 public:
  explicit WeightReader(const Source& source);

  /// Like `read_tensor`, but without the copy. Elements that are not aligned are moved back by a few bytes,
  /// over their own header. The format must therefore put a header at least one element long before each
  /// tensor.
  Tensor take_tensor(std::string_view field, DType dtype, Shape shape);

 private:
  WeightReader(const Source& source, std::shared_ptr<std::byte> memory);

  std::shared_ptr<std::byte> memory_;
};

}  // namespace modelkeep
