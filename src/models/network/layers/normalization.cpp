// Batch, layer, group, instance and unit normalisation.

#include <fmt/format.h>

#include <algorithm>

#include "models/network/layers/layer_families.h"

namespace modelkeep::network::lower {
namespace {

double read_epsilon(const FieldValue& setting) { return setting.number(Range::at_least(0)); }

Shape read_axes(const Layer& layer, const FieldValue& setting, bool has_default) {
  layer.expect_rank(1);
  const std::size_t rank = layer.shape().size();
  if (!setting.given() && has_default) return {rank - 1};
  const std::size_t variant = read_variant(setting, {"Default", "Custom", "Multiple"});
  if (variant == 0) {
    if (variant_data(setting).given()) setting.refuse("the name Default alone");
    return {rank - 1};
  }
  if (variant == 1) return {read_axis(variant_data(setting), rank)};
  Shape axes;
  for (const FieldValue& item : variant_data(setting).items()) {
    if (std::ranges::count(axes, read_axis(item, rank)) > 0) item.refuse("an axis that is not listed yet");
    axes.push_back(read_axis(item, rank));
  }
  if (axes.empty()) variant_data(setting).refuse("at least one axis");
  return axes;
}

void normalize_groups(Layer& layer, std::size_t groups) {
  const Shape shape = layer.shape();
  const std::size_t channels = layer.channels();
  if (channels % groups != 0) layer.refuse_input(fmt::format("whose channels divide into {} groups", groups));
  layer.reshape({size_of(shape) / channels, groups, channels / groups});
  layer.with_axes_last({0, 2}, [&] {
    layer.append(Normalization{.width = layer.channels(), .epsilon = read_epsilon(layer["epsilon"])},
                 layer.shape());
  });
  layer.append(gamma_and_beta(layer, {channels}), shape);
}

}  // namespace

Affine gamma_and_beta(Layer& layer, const Shape& shape) {
  return {size_of(shape), layer.optional_weight("gamma", shape), layer.optional_weight("beta", shape)};
}

void batch_normalization(Layer& layer) {
  Affine affine = gamma_and_beta(layer, {layer.channels()});
  affine.mean = layer.weight("moving_mean", {layer.channels()}).values;
  affine.variance = layer.weight("moving_variance", {layer.channels()}).values;
  affine.epsilon = read_epsilon(layer["epsilon"]);
  layer.append(affine, layer.shape());
}

void layer_normalization(Layer& layer) {
  layer.with_axes_last(read_axes(layer, layer["normalized_axis"], true), [&] {
    layer.append(Normalization{.width = layer.channels(), .epsilon = read_epsilon(layer["epsilon"])},
                 layer.shape());
    layer.append(gamma_and_beta(layer, {layer.channels()}), layer.shape());
  });
}

void group_normalization(Layer& layer) {
  layer.expect_rank(1);
  normalize_groups(layer, read_size(layer["num_groups"]));
}

void instance_normalization(Layer& layer) {
  layer.expect_rank(2);
  normalize_groups(layer, layer.channels());
}

void unit_normalization(Layer& layer) {
  layer.with_axes_last(read_axes(layer, layer["axis"], false), [&] {
    layer.append(Normalization{.width = layer.channels(), .unit_length = true}, layer.shape());
  });
}

}  // namespace modelkeep::network::lower
