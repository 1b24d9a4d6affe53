#include "formats/weight_reader.h"

#include <cstring>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "core/work_scope.h"

namespace modelkeep {

WeightReader::WeightReader(const Source& source) : WeightReader(source, allocate(source.size())) {}

WeightReader::WeightReader(const Source& source, std::shared_ptr<std::byte> memory)
    : ByteReader({memory.get(), source.size()}), memory_(std::move(memory)) {
  source.read_all_into({memory_.get(), source.size()});
}

Tensor WeightReader::take_tensor(std::string_view field, DType dtype, Shape shape) {
  const std::size_t start = offset();
  const auto size = byte_size(dtype, shape);
  if (!size) fail(field, start, "shape " + shape_text(shape) + " is too large for any file");
  const auto stored = take(field, *size);
  std::byte* aligned = memory_.get() + start - (start % byte_size(dtype, {}).value_or(1));
  if (aligned != stored.data()) std::memmove(aligned, stored.data(), stored.size());
  report_progress(offset(), offset() + remaining());
  return {dtype, std::move(shape), aligned, memory_};
}

}  // namespace modelkeep
