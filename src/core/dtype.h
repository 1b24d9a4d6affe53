#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "modelkeep/tensor.h"

namespace modelkeep {

/// Bits in one element; 0 for text.
[[nodiscard]] std::size_t dtype_bits(DType dtype);
[[nodiscard]] bool is_integer(DType dtype);
/// Whether `copy_as_doubles` takes it: everything but text, complex and packed 6-bit numbers.
[[nodiscard]] bool is_real(DType dtype);
/// The bytes of a numeric tensor. Empty if that overflows, or does not end on a whole byte.
[[nodiscard]] std::optional<std::size_t> byte_size(DType dtype, const Shape& shape);

/// Converts the elements from `first` on, filling `out`. Throws StructureMismatch unless `is_real`.
void copy_as_doubles(const TensorView& tensor, std::size_t first, std::span<double> out);

}  // namespace modelkeep
