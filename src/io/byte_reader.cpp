#include "io/byte_reader.h"

#include <fmt/format.h>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/text.h"

namespace modelkeep {

void ByteReader::flag(std::string_view field, bool& value) {
  const auto code = read<std::uint8_t>(field);
  if (code > 1) fail(field, offset_ - 1, expected_found("0 or 1", std::to_string(code)));
  value = code == 1;
}

Tensor ByteReader::read_tensor(std::string_view field, DType dtype, Shape shape) {
  if (shape.size() > max_rank)
    fail(field, offset_, fmt::format("expected at most {} axes, found {}", max_rank, shape.size()));
  const auto size = byte_size(dtype, shape);
  if (!size) fail(field, offset_, fmt::format("shape {} is too large for any file", shape_text(shape)));
  const auto stored = take(field, *size);
  const auto memory = allocate(stored.size());
  constexpr std::size_t chunk = std::size_t{4} << 20U;
  parallel_for(stored.size(), chunk, [&](std::size_t begin, std::size_t end) {
    std::memcpy(memory.get() + begin, stored.data() + begin, end - begin);
  });
  return {dtype, std::move(shape), memory.get(), memory};
}

void ByteReader::expect_end() const {
  if (remaining() > 0)
    fail("", offset_, expected_found("the end of the file", counted(remaining(), "more byte")));
}

void ByteReader::fail(std::string_view field, std::size_t at, std::string problem) const {
  throw CorruptFile(std::move(problem), place(field, at));
}

void ByteReader::fail_cut_off(std::string_view field, std::uint64_t count, std::size_t item_bytes) const {
  ran_out_ = true;
  const std::string needed = count == 1 || item_bytes == 1
                                 ? counted(count * item_bytes, "more byte")
                                 : fmt::format("{} items of {} bytes", count, item_bytes);
  fail(field, offset_, "the file is cut off: " + expected_found(needed, counted(remaining(), "byte")));
}

}  // namespace modelkeep
