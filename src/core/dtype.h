#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "modelkeep/tensor.h"

namespace modelkeep {

/// The number of bits in one element, or 0 for text.
[[nodiscard]] std::size_t dtype_bits(DType dtype);
[[nodiscard]] bool is_integer(DType dtype);
/// Whether `copy_as_doubles` can convert this dtype. It converts all but text, complex and 6-bit numbers.
[[nodiscard]] bool is_real(DType dtype);
/// The number of bytes in a numeric tensor. Empty if that overflows, or if elements of 4 or 6 bits do not
/// fill their last byte.
[[nodiscard]] std::optional<std::size_t> byte_size(DType dtype, const Shape& shape);

/// Fills `out` with the elements from index `first` on, which must exist. Throws StructureMismatch unless the
/// dtype `is_real`.
void copy_as_doubles(const TensorView& tensor, std::size_t first, std::span<double> out);

}  // namespace modelkeep
