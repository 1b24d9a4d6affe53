#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "io/byte_reader.h"
#include "io/byte_writer.h"
#include "modelkeep/tensor.h"

/// Postcard is the binary encoding that RustyML has used since 0.13. An integer is a varint: 7 bits to a
/// byte, low bits first, with the top bit set when more follow. These functions read and write varints, and
/// the strings, lists and ndarray arrays that are built from them. Floats and bools are plain bytes, which
/// ByteReader and ByteWriter handle themselves.
namespace modelkeep::postcard {

inline constexpr std::uint64_t max_u32 = std::numeric_limits<std::uint32_t>::max();
inline constexpr std::uint64_t max_u64 = std::numeric_limits<std::uint64_t>::max();
/// Passed as the rank of an array that stores its rank in the file.
inline constexpr std::size_t dynamic_rank = std::numeric_limits<std::size_t>::max();

/// Refuses a padded varint, which no release writes and which could not be saved back as it was.
std::uint64_t read_varint(ByteReader& in, std::string_view field, std::uint64_t largest = max_u64);
void write_varint(ByteWriter& out, std::uint64_t value);

/// Signed integers are stored with 0, -1, 1, -2 as 0, 1, 2, 3, so that small ones stay short.
[[nodiscard]] constexpr std::uint64_t zigzag(std::int64_t value) {
  return (static_cast<std::uint64_t>(value) << 1U) ^ (value < 0 ? max_u64 : 0);
}
[[nodiscard]] constexpr std::int64_t unzigzag(std::uint64_t code) {
  return static_cast<std::int64_t>((code >> 1U) ^ ((code & 1U) != 0 ? max_u64 : 0));
}

/// Reads the tag of an Option, and returns whether a value follows.
bool read_option(ByteReader& in, std::string_view field);
/// The position of an enum's variant, of which there are `variants`.
std::size_t read_variant(ByteReader& in, std::string_view field, std::size_t variants);
/// The length of a Vec or map, once that many items of at least `item_bytes` are known to fit.
std::size_t read_count(ByteReader& in, std::string_view field, std::size_t item_bytes = 1);

std::string read_string(ByteReader& in, std::string_view field);
/// Refuses text that is not UTF-8.
void write_string(ByteWriter& out, std::string_view field, std::string_view text);

/// An array's header: version, rank if dynamic, extents and element count. The elements follow.
Shape read_array_shape(ByteReader& in, std::string_view field, std::size_t rank);
void write_array_shape(ByteWriter& out, const Shape& shape, std::size_t rank);

/// A whole array of f32 or f64. Writing refuses a tensor of another dtype or rank.
Tensor read_array(ByteReader& in, std::string_view field, DType dtype, std::size_t rank);
void write_array(ByteWriter& out, std::string_view field, const TensorView& tensor, DType dtype,
                 std::size_t rank);

}  // namespace modelkeep::postcard
