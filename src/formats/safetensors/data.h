#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "formats/safetensors/container.h"
#include "formats/tensor_reader.h"
#include "io/source.h"

namespace modelkeep::safetensors {

/// The bytes of some of a file's entries, which must be given in the order of their offsets. All three
/// methods check every byte, and throw CorruptFile, naming the tensor, if one is damaged.
class Data {
 public:
  Data(const Source& source, std::size_t data_start, std::vector<const Entry*> entries);

  /// A tensor for each entry; they share one block of memory.
  [[nodiscard]] std::vector<Tensor> read() const;
  /// Gives the tensor for the entry at an index.
  using TensorAt = FunctionRef<Tensor(std::size_t index)>;
  /// The same, but it hands the tensors to `meanwhile` on another thread, before their bytes have been read.
  void read(FunctionRef<void(TensorAt)> meanwhile) const;
  /// The same as `read`, but the tensors point into a mapping of the file. One that is not aligned there is
  /// copied. If the source cannot be mapped, as a pipe cannot, this is `read`.
  [[nodiscard]] std::vector<Tensor> map() const;
  /// Only checks the data, a piece at a time, so it need not fit in memory.
  void check() const;

 private:
  const Source& source_;
  std::size_t data_start_;
  std::vector<const Entry*> entries_;
};

/// One entry's bytes a range at a time, checked as Data checks them. The source and the entry must outlive
/// it.
[[nodiscard]] std::unique_ptr<TensorStream> stream_entry(const Source& source, std::size_t data_start,
                                                         const Entry& entry);

}  // namespace modelkeep::safetensors
