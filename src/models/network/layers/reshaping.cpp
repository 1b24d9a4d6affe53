// Layers that move values and compute nothing new, and upsampling.
#include <fmt/format.h>

#include <algorithm>

#include "models/network/layers/layer_families.h"

namespace modelkeep::network::lower {
namespace {

using Mode = AxisRemap::Mode;

// Interpolation keeps a row of weights for each step of its factor.
constexpr std::size_t max_interpolation_factor = 4096;

struct Border {
  std::size_t before;
  std::size_t after;
};

Border read_border(const FieldValue& setting) {
  if (!setting.is_list()) return {read_size(setting, 0), read_size(setting, 0)};
  const std::vector<FieldValue> sides = setting.items();
  if (sides.size() != 2) setting.refuse("a size, or the sizes before and after");
  return {read_size(sides[0], 0), read_size(sides[1], 0)};
}

std::vector<Border> read_borders(const Layer& layer, const FieldValue& setting) {
  const std::size_t rank = layer.type().rank;
  layer.expect_rank(rank + 1, rank + 1);
  if (rank == 1 || !setting.is_list()) return std::vector(rank, read_border(setting));
  std::vector<Border> borders;
  for (const FieldValue& item : setting.items()) borders.push_back(read_border(item));
  if (borders.size() != rank) setting.refuse(fmt::format("a border for each of {} axes", rank));
  return borders;
}

}  // namespace

void identity(Layer& layer) {
  if (const std::size_t rank = layer.type().rank; rank > 0) layer.expect_rank(rank + 1, rank + 1);
}

void flatten(Layer& layer) { layer.reshape({size_of(layer.shape())}); }

void reshape(Layer& layer) {
  const FieldValue target = layer["target_shape"];
  Shape shape;
  std::optional<std::size_t> free_axis;
  for (const FieldValue& item : target.items()) {
    const bool is_free = item.whole_number(-1, max_sample_values) == -1 && !free_axis;
    if (is_free) free_axis = shape.size();
    shape.push_back(is_free ? 1 : read_size(item));
  }
  if (shape.size() > max_sample_axes) target.refuse(fmt::format("at most {} sizes", max_sample_axes));
  const std::size_t size = size_of(layer.shape());
  const std::size_t fixed = checked_product(shape).value_or(any_extent);
  if (free_axis ? size % fixed != 0 : size != fixed) {
    layer.refuse_input(fmt::format("of {}{} values", free_axis ? "a multiple of " : "", fixed));
  }
  if (free_axis) shape[*free_axis] = size / fixed;
  layer.reshape(shape);
}

void permute(Layer& layer) {
  Shape order = read_sizes(layer["dims"]);
  layer.expect_rank(order.size(), order.size());
  for (std::size_t axis = 1; axis <= order.size(); ++axis) {
    if (std::ranges::count(order, axis) != 1)
      layer["dims"].refuse(fmt::format("each of 1 to {} once", order.size()));
  }
  for (std::size_t& axis : order) --axis;
  layer.permute(order);
}

void repeat_vector(Layer& layer) {
  layer.expect_rank(1, 1);
  layer.reshape({1, layer.channels()});
  layer.remap(0, Mode::nearest, read_size(layer["n"]));
}

void reverse(Layer& layer) {
  const std::size_t axis = read_axis(layer["axis"], layer.shape().size());
  layer.remap(axis, Mode::reverse, layer.shape()[axis]);
}

void zero_padding(Layer& layer) {
  const std::vector<Border> borders = read_borders(layer, layer["padding"]);
  for (std::size_t axis = 0; axis < borders.size(); ++axis)
    layer.pad(axis, borders[axis].before, borders[axis].after);
}

void cropping(Layer& layer) {
  const std::vector<Border> borders = read_borders(layer, layer["cropping"]);
  for (std::size_t axis = 0; axis < borders.size(); ++axis) {
    const std::size_t removed = borders[axis].before + borders[axis].after;
    if (removed >= layer.shape()[axis])
      layer.refuse_input(fmt::format("longer than {} along axis {}", removed, axis + 1));
    layer.crop(axis, borders[axis].before, layer.shape()[axis] - removed);
  }
}

void upsampling(Layer& layer) {
  const std::size_t rank = layer.type().rank;
  layer.expect_rank(rank + 1, rank + 1);
  const Shape factors = read_sizes(layer["size"], rank);
  Mode mode = Mode::nearest;
  if (rank == 2) {
    const std::vector modes{Mode::nearest, Mode::bilinear, Mode::bicubic, Mode::lanczos3, Mode::lanczos5};
    mode = modes[layer["interpolation"].choice({"Nearest", "Bilinear", "Bicubic", "Lanczos3", "Lanczos5"})];
  }
  if (mode != Mode::nearest && std::ranges::max(factors) > max_interpolation_factor) {
    layer["size"].refuse(fmt::format("factors of at most {}", max_interpolation_factor));
  }
  for (std::size_t axis = 0; axis < rank; ++axis)
    layer.remap(axis, mode, layer.shape()[axis] * factors[axis]);
}

}  // namespace modelkeep::network::lower
