#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "models/network/layers/lowering.h"

namespace modelkeep::network::lower {
namespace {

constexpr double grx_epsilon = 1e-5;

double read_epsilon(const Setting& setting, std::optional<double> absent = std::nullopt) {
  const double epsilon = setting.number(absent);
  if (epsilon < 0) setting.refuse("a number that is not negative");
  return epsilon;
}

Shape read_axes(const Layer& layer, const Setting& setting, bool has_default) {
  layer.expect_rank(1);
  const std::size_t rank = layer.shape().size();
  if (!setting.given() && has_default) return {rank - 1};
  const std::size_t variant = setting.variant({"Default", "Custom", "Multiple"});
  if (variant == 0) {
    if (setting.data().given()) setting.refuse("the name Default alone");
    return {rank - 1};
  }
  if (variant == 1) return {setting.data().axis(rank)};
  Shape axes;
  for (const Setting& item : setting.data().items()) {
    if (std::ranges::count(axes, item.axis(rank)) > 0) item.refuse("an axis that is not listed yet");
    axes.push_back(item.axis(rank));
  }
  if (axes.empty()) setting.data().refuse("at least one axis");
  return axes;
}

Affine gamma_and_beta(const Layer& layer, const Shape& shape) {
  return {size_of(shape), layer.optional_weight("gamma", shape), layer.optional_weight("beta", shape)};
}

std::optional<Tensor> running_statistic(const Layer& layer, std::string_view name) {
  const Setting setting = layer[name];
  if (!setting.given()) return std::nullopt;
  std::vector<double> values;
  for (const Setting& item : setting.items()) {
    values.push_back(item.number());
    if (name == "running_var" && values.back() < 0) item.refuse("a variance that is not negative");
  }
  if (values.size() != layer.channels()) setting.refuse(counted(layer.channels(), "number"));
  return Tensor(std::move(values));
}

}  // namespace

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
  const bool per_channel = layer.type().name == "InstanceNormalization";
  layer.expect_rank(per_channel ? 2 : 1);
  const Shape shape = layer.shape();
  const std::size_t channels = layer.channels();
  const std::size_t groups = per_channel ? channels : layer["num_groups"].size();
  if (channels % groups != 0) layer.refuse_input(fmt::format("whose channels divide into {} groups", groups));
  layer.reshape({size_of(shape) / channels, groups, channels / groups});
  layer.with_axes_last({0, 2}, [&] {
    layer.append(Normalization{.width = layer.channels(), .epsilon = read_epsilon(layer["epsilon"])},
                 layer.shape());
  });
  layer.append(gamma_and_beta(layer, {channels}), shape);
}

void unit_normalization(Layer& layer) {
  layer.with_axes_last(read_axes(layer, layer["axis"], false), [&] {
    layer.append(Normalization{.width = layer.channels(), .unit_length = true}, layer.shape());
  });
}

void grx_layer_norm(Layer& layer) {
  const Setting setting = layer["normalized_shape"];
  Shape normalized = layer.shape();
  if (setting.given()) normalized = setting.is_list() ? setting.sizes() : Shape{setting.size()};
  if (checked_product(normalized) != size_of(layer.shape())) {
    layer.refuse_input(fmt::format("as large as its normalized_shape {}", shape_text(normalized)));
  }
  layer.append(
      Normalization{.width = size_of(normalized), .epsilon = read_epsilon(layer["eps"], grx_epsilon)},
      layer.shape());
  layer.append(gamma_and_beta(layer, normalized), layer.shape());
}

void grx_batch_norm(Layer& layer) {
  layer.expect_rank(1, 1);
  layer.expect_channels("num_features");
  Affine affine = gamma_and_beta(layer, layer.shape());
  affine.mean = running_statistic(layer, "running_mean");
  affine.variance = running_statistic(layer, "running_var");
  affine.epsilon = read_epsilon(layer["eps"], grx_epsilon);
  layer.append(affine, layer.shape());
}

}  // namespace modelkeep::network::lower
