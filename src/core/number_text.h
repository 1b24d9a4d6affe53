#pragma once

// Writes numbers quickly, in the shortest form that reads back as the same number.

#include <cstddef>

#include "modelkeep/tensor.h"

namespace modelkeep {

/// No number takes more characters than this, so `out` below must have as much room.
inline constexpr std::size_t max_number_chars = 32;

/// These return the end of what they wrote. What is not finite comes out as nan, inf or -inf.
char* put_number(double value, char* out);
char* put_number(float value, char* out);

/// Writes one element of a tensor as `put_number` does, or a boolean as true or false.
using PutElement = char* (*)(const TensorView& tensor, std::size_t index, char* out);
/// The function for tensors of `dtype`, which may not be text. Look it up once, outside the loop.
[[nodiscard]] PutElement element_writer(DType dtype);

}  // namespace modelkeep
