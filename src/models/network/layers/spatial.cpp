// Convolutions and pooling in one, two and three dimensions.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "core/text.h"
#include "models/network/layers/layer_families.h"

namespace modelkeep::network::lower {
namespace {

enum class Padding : std::uint8_t { valid, same, causal };

Shape joined(Shape head, const Shape& tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

Shape spatial_extents(const Layer& layer) {
  const std::size_t rank = layer.type().rank;
  layer.expect_rank(rank + 1, rank + 1);
  return {layer.shape().begin(), layer.shape().end() - 1};
}

Padding read_padding(const Layer& layer) {
  const FieldValue setting = layer["padding"];
  if (!setting.given()) return Padding::valid;
  std::vector<std::string_view> names{"Valid", "Same"};
  if (layer.type().may_pad_causally) names.emplace_back("Causal");
  return static_cast<Padding>(setting.choice(names));
}

FieldValue strides_setting(const Layer& layer) {
  return layer[layer.type().rank == 1 ? "stride" : "strides"];
}

/// How many cells a window spans along an axis, the gaps of its dilation included.
std::size_t reach(const Window& window, std::size_t axis) {
  return (window.size[axis] - 1) * window.dilation[axis] + 1;
}

/// Pads the input as the layer's `padding` asks and places `window` on it. Returns the cells added before
/// each axis.
Shape pad_and_place(Layer& layer, Window& window, double fill) {
  const Padding padding = read_padding(layer);
  Shape added_before;
  for (std::size_t axis = 0; axis < window.size.size(); ++axis) {
    const std::size_t length = layer.shape()[axis];
    const std::size_t stride = window.strides[axis];
    std::size_t added = 0;
    if (padding == Padding::causal) {
      added = reach(window, axis) - 1;
    } else if (padding == Padding::same) {
      added = std::max((ceil_div(length, stride) - 1) * stride + reach(window, axis), length) - length;
    } else if (reach(window, axis) > length) {
      layer.refuse_input(
          fmt::format("of at least {} along axis {}, to hold its window", reach(window, axis), axis + 1));
    }
    added_before.push_back(padding == Padding::causal ? added : added / 2);
    layer.pad(axis, added_before.back(), added - added_before.back(), fill);
    window.positions.push_back((length + added - reach(window, axis)) / stride + 1);
  }
  window.extents = spatial_extents(layer);
  window.channels = layer.channels();
  return added_before;
}

/// A kernel of shape [size..., `channels`], and the window that its size and the settings describe.
std::pair<Weight, Window> read_kernel(Layer& layer, std::string_view name, const Shape& channels) {
  const std::size_t rank = spatial_extents(layer).size();
  const FieldValue size = layer["kernel_size"];
  const FieldValue dilation = layer["dilation_rate"];
  Weight kernel =
      layer.weight(name, joined(size.given() ? read_sizes(size, rank) : Shape(rank, any_extent), channels));
  Window window;
  window.size.assign(kernel.shape.begin(), kernel.shape.end() - 2);
  window.strides = read_sizes(strides_setting(layer), rank);
  window.dilation = dilation.given() ? read_sizes(dilation, rank) : Shape(rank, 1);
  return {std::move(kernel), std::move(window)};
}

/// With a depth multiplier M, output channel c M + m filters input channel c. Repeating each input channel M
/// times first leaves a convolution in which channel i of the output reads only channel i of the input.
void append_depthwise(Layer& layer, std::string_view kernel_name, bool biased) {
  auto [kernel, window] =
      read_kernel(layer, kernel_name, {layer.channels(), size_if_given(layer["depth_multiplier"])});
  const std::size_t channels = layer.channels() * kernel.shape.back();
  layer.remap(layer.type().rank, AxisRemap::Mode::nearest, channels);
  pad_and_place(layer, window, 0);
  layer.append(Convolution{Convolution::Mode::depthwise, window, channels, kernel.values,
                           biased ? layer.optional_weight("bias", {channels}) : std::nullopt},
               joined(window.positions, {channels}));
}

void pool(Layer& layer, bool average) {
  const Shape real = spatial_extents(layer);
  const std::size_t rank = real.size();
  Pooling pooling;
  pooling.average = average;
  Window& window = pooling.window;
  window.size = read_sizes(layer["pool_size"], rank);
  window.strides = strides_setting(layer).given() ? read_sizes(strides_setting(layer), rank) : window.size;
  window.dilation.assign(rank, 1);
  if (read_padding(layer) == Padding::same) {
    // At twice the length every window already covers the whole axis.
    for (std::size_t axis = 0; axis < rank; ++axis)
      window.size[axis] = std::min(window.size[axis], 2 * real[axis]);
  }
  pooling.real_begin =
      pad_and_place(layer, window, pooling.average ? 0 : -std::numeric_limits<double>::infinity());
  for (std::size_t axis = 0; axis < rank; ++axis)
    pooling.real_end.push_back(pooling.real_begin[axis] + real[axis]);
  layer.append(pooling, joined(window.positions, {window.channels}));
}

void pool_globally(Layer& layer, bool average) {
  const Shape cells{size_of(spatial_extents(layer))};
  layer.append(Pooling{average, {cells, cells, {1}, {1}, {1}, layer.channels()}, {0}, cells},
               {layer.channels()});
}

}  // namespace

void convolution(Layer& layer) {
  auto [kernel, window] = read_kernel(layer, "kernel", {layer.channels(), size_if_given(layer["filters"])});
  const std::size_t filters = kernel.shape.back();
  pad_and_place(layer, window, 0);
  layer.append(Convolution{Convolution::Mode::plain, window, filters, kernel.values,
                           layer.optional_weight("bias", {filters})},
               joined(window.positions, {filters}));
  fused_activation(layer);
}

void depthwise_convolution(Layer& layer) {
  append_depthwise(layer, "kernel", true);
  fused_activation(layer);
}

void separable_convolution(Layer& layer) {
  append_depthwise(layer, "depthwise_kernel", false);
  const std::size_t depth = layer.channels();
  const Weight kernel = layer.weight(
      "pointwise_kernel", joined(Shape(layer.type().rank, 1), {depth, size_if_given(layer["filters"])}));
  const std::size_t filters = kernel.shape.back();
  layer.append(Product{depth, filters, kernel.values, layer.optional_weight("bias", {filters})},
               joined(spatial_extents(layer), {filters}));
  fused_activation(layer);
}

void transposed_convolution(Layer& layer) {
  auto [kernel, window] = read_kernel(layer, "kernel", {size_if_given(layer["filters"]), layer.channels()});
  const std::size_t rank = window.size.size();
  window.channels = kernel.shape[rank];
  window.positions = spatial_extents(layer);
  Shape overhang;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    overhang.push_back(std::max(reach(window, axis), window.strides[axis]) - window.strides[axis]);
    window.extents.push_back(window.positions[axis] * window.strides[axis] + overhang[axis]);
  }
  layer.append(Convolution{Convolution::Mode::transposed, window, layer.channels(), kernel.values,
                           layer.optional_weight("bias", {window.channels})},
               joined(window.extents, {window.channels}));
  if (read_padding(layer) == Padding::same) {
    for (std::size_t axis = 0; axis < rank; ++axis) {
      layer.crop(axis, overhang[axis] / 2, window.extents[axis] - overhang[axis]);
    }
  }
  fused_activation(layer);
}

void max_pooling(Layer& layer) { pool(layer, false); }
void average_pooling(Layer& layer) { pool(layer, true); }
void global_max_pooling(Layer& layer) { pool_globally(layer, false); }
void global_average_pooling(Layer& layer) { pool_globally(layer, true); }

}  // namespace modelkeep::network::lower
