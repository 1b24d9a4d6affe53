#include "formats/arrays/view.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "formats/arrays/gatherer.h"
#include "modelkeep/error.h"

namespace modelkeep::arrays {
namespace {

/// The offset just past the last byte that a view with some elements uses. Empty if that overflows.
std::optional<std::uint64_t> end_of(const View& view) {
  std::uint64_t end = 0;
  if (__builtin_add_overflow(view.offset, view.type.bytes, &end)) return std::nullopt;
  for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
    const auto elements = checked_product(view.shape[axis] - 1, view.strides[axis]);
    const auto bytes = elements ? checked_product(*elements, view.type.bytes) : std::nullopt;
    if (!bytes || __builtin_add_overflow(end, *bytes, &end)) return std::nullopt;
  }
  return end;
}

/// The size of one real number in an element.
std::size_t number_bytes(const ElementType& type) {
  return type.dtype == DType::c64 ? sizeof(float) : ceil_div(dtype_bits(type.dtype), 8);
}

template <class T, class Change>
void change_each(std::span<std::byte> numbers, const Change& change) {
  for (std::size_t at = 0; at < numbers.size(); at += sizeof(T)) {
    T number{};
    std::memcpy(&number, &numbers[at], sizeof(T));
    number = static_cast<T>(change(number));
    std::memcpy(&numbers[at], &number, sizeof(T));
  }
}

void swap_bytes(std::span<std::byte> numbers, std::size_t width) {
  if (width == 2) change_each<std::uint16_t>(numbers, [](auto bits) { return __builtin_bswap16(bits); });
  if (width == 4) change_each<std::uint32_t>(numbers, [](auto bits) { return __builtin_bswap32(bits); });
  if (width == 8) change_each<std::uint64_t>(numbers, [](auto bits) { return __builtin_bswap64(bits); });
}

void negate_integers(std::span<std::byte> numbers, std::size_t width) {
  const auto negate = [](auto bits) { return 0U - bits; };
  if (width == 1) change_each<std::uint8_t>(numbers, negate);
  if (width == 2) change_each<std::uint16_t>(numbers, negate);
  if (width == 4) change_each<std::uint32_t>(numbers, negate);
  if (width == 8) change_each<std::uint64_t>(numbers, negate);
}

/// Negates the float that ends just before `first_end`, and those that follow it every `step` bytes.
void flip_signs(std::span<std::byte> numbers, std::size_t first_end, std::size_t step) {
  for (std::size_t end = first_end; end <= numbers.size(); end += step) numbers[end - 1] ^= std::byte{0x80};
}

}  // namespace

std::vector<std::size_t> column_major_strides(const Shape& shape) {
  std::vector<std::size_t> strides(shape.size(), 1);
  for (std::size_t axis = 1; axis < shape.size(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  return strides;
}

std::vector<std::size_t> row_major_strides(const Shape& shape) {
  std::vector<std::size_t> strides = column_major_strides(Shape(shape.rbegin(), shape.rend()));
  std::ranges::reverse(strides);
  return strides;
}

TensorInfo checked_info(const View& view, std::uint64_t stored_bytes) {
  TensorInfo info{view.type.dtype, view.shape};
  if (view.type.split) info.shape.push_back(view.type.bytes / number_bytes(view.type));
  if (info.dtype == DType::f4 && !info.shape.empty())
    info.shape.back() = checked_product(info.shape.back(), 2).value_or(any_extent);
  if (info.shape.size() > max_rank || !byte_size(info.dtype, info.shape)) {
    throw CorruptFile(
        fmt::format("no tensor of {} can have the shape {}", dtype_name(info.dtype), shape_text(view.shape)));
  }
  if (info.size() == 0) return info;
  const std::optional<std::uint64_t> end = end_of(view);
  if (!end || *end > stored_bytes) {
    throw CorruptFile(fmt::format("a tensor of shape {} needs {} bytes of data, but has {}",
                                  shape_text(view.shape), end ? std::to_string(*end) : "too many",
                                  stored_bytes));
  }
  return info;
}

void normalise(const View& view, std::span<std::byte> numbers) {
  const std::size_t width = number_bytes(view.type);
  if (view.type.big_endian) swap_bytes(numbers, width);
  if (view.type.dtype == DType::boolean)
    change_each<std::uint8_t>(numbers, [](auto bits) { return bits != 0; });
  if (view.conjugated && view.type.complex) flip_signs(numbers, 2 * width, 2 * width);
  if (!view.negated) return;
  if (is_integer(view.type.dtype)) return negate_integers(numbers, width);
  flip_signs(numbers, width, width);
}

Tensor copy_view(const View& view, std::span<const std::byte> stored) {
  TensorInfo info = checked_info(view, stored.size());
  const std::shared_ptr<std::byte> memory = allocate(info.bytes());
  const std::span numbers(memory.get(), info.bytes());
  Gatherer(view, [&](std::uint64_t offset, std::size_t /*size*/) { return &stored[offset]; }).read(numbers);
  normalise(view, numbers);
  return {info.dtype, std::move(info.shape), memory.get(), memory};
}

}  // namespace modelkeep::arrays
