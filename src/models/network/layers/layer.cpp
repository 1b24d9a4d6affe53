#include "models/network/layers/layer.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/weight_checks.h"

namespace modelkeep::network {

Layer::Layer(const Description& network, const LayerDescription& layer, PlanBuilder& builder,
             std::vector<Operand> inputs)
    : network_(&network),
      layer_(&layer),
      builder_(&builder),
      inputs_(std::move(inputs)),
      current_(inputs_.front()) {}

Operand Layer::lower() {
  if (const auto declared = layer_->declared_input(); declared && *declared != shape())
    refuse_input(fmt::format("of shape {}, as its input_shape says", shape_text(*declared)));
  if (std::ranges::any_of(inputs_, [&](const Operand& input) { return input.rows != current_.rows; }))
    refuse_input("that have been split into the same number of rows");
  type().lower(*this);
  return current_;
}

Weight Layer::weight(std::string_view name, const Shape& expected) {
  Weight weight{Tensor(), expected};
  if (const Tensor* tensor = layer_->find_weight(name)) {
    check_weight_shape(*network_, *layer_, name, expected);
    weight = {*tensor, tensor->shape()};
  } else {
    // With 1 for each unknown size, the rest of this layer's settings can still be checked.
    guessed_a_size_ |= std::ranges::count(expected, any_extent) > 0;
    std::ranges::replace(weight.shape, any_extent, std::size_t{1});
    builder_->count_weights(
        std::min(checked_product(weight.shape).value_or(max_sample_values), max_sample_values));
  }
  weight_shapes_[std::string(name)] = weight.shape;
  return weight;
}

std::optional<Tensor> Layer::optional_weight(std::string_view name, const Shape& expected) {
  if (layer_->find_weight(name) != nullptr) return weight(name, expected).values;
  weight_shapes_[std::string(name)] = expected;
  return std::nullopt;
}

void Layer::expect_rank(std::size_t least, std::size_t most) const {
  if (shape().size() >= least && shape().size() <= most) return;
  refuse_input(fmt::format("of rank {}{}", least, least == most ? "" : " or more"));
}

void Layer::expect_channels(std::string_view setting) const {
  const std::size_t stated = size_if_given((*this)[setting]);
  if (stated != any_extent && stated != channels()) {
    refuse_input(fmt::format("whose last extent is {}, as its {} says", stated, setting));
  }
}

void Layer::refuse_input(std::string_view expected) const {
  std::vector<std::string> found{shape_text(inputs_.size() == 1 ? shape() : inputs_.front().shape)};
  for (const Operand& input : std::span(inputs_).subspan(1)) found.push_back(shape_text(input.shape));
  throw ShapeMismatch(
      fmt::format("{} expected samples {}, found {}", type().name, expected, listing(found, "and")),
      {.field = layer_->path});
}

void Layer::append(Operator op, Shape output_shape) {
  current_ = builder_->append(std::move(op), {&current_, 1}, std::move(output_shape), requester());
}

void Layer::append_merge(Operator op, std::span<const Operand> others, Shape output_shape) {
  std::vector<Operand> inputs{current_};
  inputs.insert(inputs.end(), others.begin(), others.end());
  current_ = builder_->append(std::move(op), inputs, std::move(output_shape), requester());
}

void Layer::activate(const Activation& activation) {
  current_ = builder_->activate(current_, activation, requester());
}

void Layer::split_into_rows() {
  current_.rows = current_.size() / channels();
  reshape({channels()});
}

void Layer::append_remap(std::size_t axis, AxisRemap remap) {
  Shape output_shape = shape();
  remap.length = std::exchange(output_shape[axis], remap.new_length);
  remap.inner = size_of({shape().begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape().end()});
  if (remap.new_length == remap.length && remap.mode != AxisRemap::Mode::reverse) return;
  append(remap, std::move(output_shape));
}

void Layer::remap(std::size_t axis, AxisRemap::Mode mode, std::size_t new_length) {
  append_remap(axis, {.mode = mode, .new_length = new_length});
}

void Layer::pad(std::size_t axis, std::size_t before, std::size_t after, double fill) {
  append_remap(axis, {.new_length = before + shape()[axis] + after,
                      .offset = static_cast<std::ptrdiff_t>(before),
                      .fill = fill});
}

void Layer::crop(std::size_t axis, std::size_t before, std::size_t new_length) {
  append_remap(axis, {.new_length = new_length, .offset = -static_cast<std::ptrdiff_t>(before)});
}

void Layer::permute(const Shape& order) {
  Shape output_shape;
  Shape moving;
  for (const std::size_t axis : order) {
    output_shape.push_back(shape()[axis]);
    if (shape()[axis] > 1) moving.push_back(axis);
  }
  if (std::ranges::is_sorted(moving)) return reshape(std::move(output_shape));
  append(Permutation{shape(), order}, std::move(output_shape));
}

void Layer::with_axes_last(const Shape& axes, FunctionRef<void()> body) {
  Shape order(shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; });
  const auto others = static_cast<std::ptrdiff_t>(order.size());
  order.insert(order.end(), axes.begin(), axes.end());
  permute(order);

  const Shape permuted = shape();
  reshape({size_of({permuted.begin(), permuted.begin() + others}),
           size_of({permuted.begin() + others, permuted.end()})});
  body();
  reshape(permuted);

  Shape inverse(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  permute(inverse);
}

}  // namespace modelkeep::network
