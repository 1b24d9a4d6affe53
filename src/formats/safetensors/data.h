#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "formats/safetensors/container.h"
#include "io/source.h"

namespace modelkeep::safetensors {

/// The data of some entries of a file, given by rising offset. Each way of going over it checks every byte
/// and throws CorruptFile, naming the tensor.
class Data {
 public:
  Data(const Source& source, std::size_t data_start, std::vector<const Entry*> entries);

  /// A tensor for each entry; they share one block of memory.
  [[nodiscard]] std::vector<Tensor> read() const;
  /// The same on a mapping of the file. Unaligned tensors are copied, and what is no file is read.
  [[nodiscard]] std::vector<Tensor> map() const;
  /// Keeps nothing.
  void check() const;

 private:
  const Source& source_;
  std::size_t data_start_;
  std::vector<const Entry*> entries_;
};

}  // namespace modelkeep::safetensors
