#include "io/elements.h"

#include <cmath>

#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "io/json_text.h"

namespace modelkeep {

TensorView as_real(const TensorView& tensor) {
  if (tensor.dtype() != DType::c64) return tensor;
  // The shape is flattened if it has no room for another axis, or if the tensor is empty: its other extents
  // may then be so large that doubling their product would overflow.
  Shape shape = tensor.rank() < max_rank && tensor.size() > 0 ? tensor.shape() : Shape{tensor.size()};
  shape.push_back(2);
  return {DType::f32, std::move(shape), tensor.data()};
}

Shape position_of(std::size_t index, const Shape& shape) {
  Shape position(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

std::string exact_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::string text;
  append_json_number(text, number);
  return text;
}

std::string exact_text(const TensorView& tensor, std::size_t index) {
  if (tensor.dtype() == DType::boolean || is_integer(tensor.dtype())) return element_text(tensor, index);
  double number = 0;
  copy_as_doubles(tensor, index, {&number, 1});
  return exact_text(number);
}

}  // namespace modelkeep
