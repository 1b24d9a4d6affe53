#include "formats/rustyml/postcard.h"

#include <fmt/format.h>

#include <array>

#include "core/sizes.h"
#include "core/text.h"

namespace modelkeep::postcard {
namespace {

constexpr std::uint8_t array_version = 1;
constexpr std::uint8_t more_follows = 0x80;
constexpr unsigned group_bits = 7;
constexpr unsigned last_shift = 63;

}  // namespace

std::uint64_t read_varint(ByteReader& in, std::string_view field, std::uint64_t largest) {
  const std::size_t start = in.offset();
  std::uint64_t value = 0;
  for (unsigned shift = 0;; shift += group_bits) {
    const auto group = in.read<std::uint8_t>(field);
    if (shift == last_shift && group > 1)
      in.fail(field, start, expected_found("an integer of 64 bits", "a longer one"));
    if (shift > 0 && group == 0)
      in.fail(field, start, expected_found("an integer in its shortest form", "padding"));
    value |= std::uint64_t{group % unsigned{more_follows}} << shift;
    if (group < more_follows) break;
  }
  if (value > largest) in.fail(field, start, fmt::format("expected at most {}, found {}", largest, value));
  return value;
}

void write_varint(ByteWriter& out, std::uint64_t value) {
  std::array<std::byte, (last_shift / group_bits) + 1> groups{};
  std::size_t size = 0;
  for (; value >= more_follows; value >>= group_bits)
    groups[size++] = static_cast<std::byte>(value | more_follows);
  groups[size++] = static_cast<std::byte>(value);
  out.put(std::span(groups).first(size));
}

bool read_option(ByteReader& in, std::string_view field) {
  bool present = false;
  in.flag(field, present);
  return present;
}

std::size_t read_variant(ByteReader& in, std::string_view field, std::size_t variants) {
  const std::size_t start = in.offset();
  const std::uint64_t position = read_varint(in, field);
  if (position >= variants) {
    in.fail(field, start, fmt::format("expected a variant from 0 to {}, found {}", variants - 1, position));
  }
  return position;
}

std::size_t read_count(ByteReader& in, std::string_view field, std::size_t item_bytes) {
  const std::uint64_t count = read_varint(in, field);
  in.expect_room(field, count, item_bytes);
  return count;
}

std::string read_string(ByteReader& in, std::string_view field) {
  const std::size_t start = in.offset();
  const std::string_view text = text_of(in.take(field, read_varint(in, field)));
  if (!is_utf8(text)) in.fail(field, start, expected_found("UTF-8 text", in_quotes(text)));
  return std::string(text);
}

void write_string(ByteWriter& out, std::string_view field, std::string_view text) {
  if (!is_utf8(text)) out.refuse(field, expected_found("UTF-8 text", in_quotes(text)));
  write_varint(out, text.size());
  out.put(bytes_of(text));
}

Shape read_array_shape(ByteReader& in, std::string_view field, std::size_t rank) {
  const std::size_t start = in.offset();
  const auto version = in.read<std::uint8_t>(field);
  if (version != array_version)
    in.fail(field, start, fmt::format("expected array version 1, found {}", version));

  Shape shape(rank == dynamic_rank ? read_varint(in, field, max_rank) : rank);
  // Shapes elsewhere use `any_extent` as a wildcard, so a file must not be able to supply that value.
  for (std::size_t& extent : shape) extent = read_varint(in, field, any_extent / 2);
  const std::size_t count_offset = in.offset();
  const std::uint64_t count = read_varint(in, field);
  if (checked_product(shape) != count) {
    in.fail(field, count_offset,
            fmt::format("expected the element count of shape {}, found {}", shape_text(shape), count));
  }
  return shape;
}

void write_array_shape(ByteWriter& out, const Shape& shape, std::size_t rank) {
  out.write(array_version);
  if (rank == dynamic_rank) write_varint(out, shape.size());
  for (const std::size_t extent : shape) write_varint(out, extent);
  write_varint(out, checked_product(shape).value_or(0));
}

Tensor read_array(ByteReader& in, std::string_view field, DType dtype, std::size_t rank) {
  return in.read_tensor(field, dtype, read_array_shape(in, field, rank));
}

void write_array(ByteWriter& out, std::string_view field, const TensorView& tensor, DType dtype,
                 std::size_t rank) {
  if (tensor.dtype() != dtype) out.refuse(field, expected_found(dtype_name(dtype), tensor_text(tensor)));
  if (rank != dynamic_rank && tensor.rank() != rank) {
    out.refuse(field, expected_found(fmt::format("an array of rank {}", rank), tensor_text(tensor)));
  }
  write_array_shape(out, tensor.shape(), rank);
  out.put(tensor.bytes());
}

}  // namespace modelkeep::postcard
