#pragma once

#include <cstddef>
#include <string>

#include "modelkeep/tensor.h"

namespace modelkeep {

/// Complex numbers as floats, with a last axis for the real and imaginary parts; any other tensor as it is.
[[nodiscard]] TensorView as_real(const TensorView& tensor);

/// The index along each axis of the element that comes at `index` in row-major order.
[[nodiscard]] Shape position_of(std::size_t index, const Shape& shape);

/// A number that reads back exactly as a double; "NaN", "Infinity" or "-Infinity" if it is not finite.
[[nodiscard]] std::string exact_text(double number);
/// The same for an element of a real tensor, where integers and bools keep their own form.
[[nodiscard]] std::string exact_text(const TensorView& tensor, std::size_t index);

}  // namespace modelkeep
