// The layers that merge several inputs into one.

#include <fmt/format.h>

#include <algorithm>

#include "models/network/layers/layer_families.h"

namespace modelkeep::network::lower {
namespace {

using kernels::Combination;

/// `shape` with axes of extent 1 put in front until it has `rank` axes.
Shape with_rank(Shape shape, std::size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

/// Folds the inputs from the first to the last, and divides the result by `divisor`. Shapes line up from the
/// right, and an axis that is missing or has extent 1 is stretched.
void fold(Layer& layer, Combination combination, std::size_t divisor = 1) {
  const std::vector<Operand>& inputs = layer.inputs();
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    const std::size_t rank = std::max(layer.shape().size(), inputs[i].shape.size());
    Elementwise op{.combination = combination,
                   .left = with_rank(layer.shape(), rank),
                   .right = with_rank(inputs[i].shape, rank),
                   .divisor = i + 1 == inputs.size() ? divisor : 1};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      if (op.left[axis] != op.right[axis] && op.left[axis] != 1 && op.right[axis] != 1)
        layer.refuse_input("whose extents are equal or 1, counting from the last axis");
      op.shape.push_back(std::max(op.left[axis], op.right[axis]));
    }
    Shape output_shape = op.shape;
    for (Shape* shape : {&op.shape, &op.left, &op.right}) shape->insert(shape->begin(), inputs[i].rows);
    layer.append_merge(std::move(op), {&inputs[i], 1}, std::move(output_shape));
  }
}

void add(Layer& layer) { fold(layer, Combination::add); }
void subtract(Layer& layer) { fold(layer, Combination::subtract); }
void multiply(Layer& layer) { fold(layer, Combination::multiply); }
void average(Layer& layer) { fold(layer, Combination::add, layer.inputs().size()); }
void maximum(Layer& layer) { fold(layer, Combination::maximum); }
void minimum(Layer& layer) { fold(layer, Combination::minimum); }

void concatenate(Layer& layer) {
  const std::size_t axis = read_axis(layer["axis"], layer.shape().size());
  Shape others = layer.shape();
  others[axis] = any_extent;
  Shape output_shape = layer.shape();
  output_shape[axis] = 0;
  Concatenation op;
  for (const Operand& input : layer.inputs()) {
    if (!shape_matches(input.shape, others))
      layer.refuse_input(fmt::format("that differ only along axis {}", axis + 1));
    output_shape[axis] += input.shape[axis];
    op.runs.push_back(size_of({input.shape.begin() + static_cast<std::ptrdiff_t>(axis), input.shape.end()}));
  }
  if (op.runs.size() > 1)
    layer.append_merge(std::move(op), std::span(layer.inputs()).subspan(1), std::move(output_shape));
}

}  // namespace

std::vector<LayerType> merge_types() {
  return {
      {.name = "Add", .lower = add, .input_count = any_extent},
      {.name = "Subtract", .lower = subtract, .input_count = 2},
      {.name = "Multiply", .lower = multiply, .input_count = any_extent},
      {.name = "Average", .lower = average, .input_count = any_extent},
      {.name = "Maximum", .lower = maximum, .input_count = any_extent},
      {.name = "Minimum", .lower = minimum, .input_count = any_extent},
      {.name = "Concatenate", .lower = concatenate, .unstored = {"axis"}, .input_count = any_extent},
  };
}

}  // namespace modelkeep::network::lower
