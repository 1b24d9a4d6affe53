#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "io/byte_reader.h"
#include "io/source.h"

namespace modelkeep {

/// A ByteReader for a file that is nearly all tensors. They stay in the one copy of the file that it reads
/// and share it, which halves the memory and the page faults of a load.
class WeightReader : public ByteReader {
 public:
  explicit WeightReader(const Source& source);

  /// As `read_tensor`. To align the elements it moves them back by less than the size of one, so at least
  /// that many bytes of header must lie between them and the tensor before.
  Tensor take_tensor(std::string_view field, DType dtype, Shape shape);

 private:
  WeightReader(const Source& source, std::shared_ptr<std::byte> memory);

  std::shared_ptr<std::byte> memory_;
};

}  // namespace modelkeep
