#include <algorithm>
#include <array>

#include "models/network/layers/lowering.h"

namespace modelkeep::network::lower {
namespace {

using kernels::Function;

struct Variant {
  std::string_view name;
  Function function;
  std::string_view parameter = {};
  double default_alpha = 0;
};

constexpr std::array<Variant, 15> variants{{
    {"Linear", Function::identity},
    {"ReLU", Function::relu},
    {"Sigmoid", Function::sigmoid},
    {"Tanh", Function::tanh},
    {"Softmax", Function::identity, "axis"},
    {"LeakyReLU", Function::leaky_relu, "negative_slope", 0.3},
    {"ELU", Function::elu, "alpha", 1},
    {"SELU", Function::selu},
    {"Softplus", Function::softplus},
    {"Softsign", Function::softsign},
    {"HardSigmoid", Function::hard_sigmoid},
    {"Exponential", Function::exp},
    {"GELU", Function::gelu, "approximate"},
    {"SiLU", Function::silu},
    {"Mish", Function::mish},
}};

NamedActivation resolve(const Layer& layer, const Variant& variant, const Setting& parameter) {
  if (variant.name == "Softmax") {
    layer.expect_rank(1);
    const std::size_t rank = layer.shape().size();
    return {.softmax_axis = parameter.given() ? parameter.axis(rank) : rank - 1};
  }
  if (variant.function == Function::gelu)
    return {{parameter.flag(false) ? Function::gelu_tanh : Function::gelu}};
  return {{variant.function, parameter.number(variant.default_alpha)}};
}

}  // namespace

std::vector<std::string> activation_names() {
  std::vector<std::string> names;
  for (const Variant& variant : variants) names.emplace_back(variant.name);
  return names;
}

NamedActivation read_activation(const Layer& layer) {
  const Setting setting = layer["activation"];
  const Variant& variant = variants.at(setting.variant(activation_names()));
  return resolve(layer, variant, setting.data().sole_member(variant.parameter));
}

void apply_activation(Layer& layer, const NamedActivation& activation) {
  if (!activation.softmax_axis) return layer.activate({activation.each});
  layer.with_axes_last({*activation.softmax_axis},
                       [&] { layer.activate({.softmax_width = layer.channels()}); });
}

void fused_activation(Layer& layer) { apply_activation(layer, read_activation(layer)); }

void activation(Layer& layer) {
  const Variant& variant = *std::ranges::find(variants, layer.type().name, &Variant::name);
  apply_activation(layer, resolve(layer, variant, layer[variant.parameter]));
}

void grx_activation(Layer& layer) {
  if (layer.type().name == "ReLU") return layer.activate({{Function::relu_nan_to_zero}});
  layer.activate({{Function::leaky_relu, layer["alpha"].number(0.01)}});
}

void parametric_relu(Layer& layer) {
  layer.expect_rank(1);
  Shape expected = layer.shape();
  if (const Setting shared = layer["shared_axes"]; shared.given()) {
    for (const Setting& axis : shared.items()) expected[axis.axis(expected.size())] = 1;
  } else {
    const Shape stored = layer.weight("alpha", Shape(expected.size(), any_extent)).shape;
    for (std::size_t axis = 0; axis < expected.size(); ++axis) {
      if (stored[axis] == 1) expected[axis] = 1;
    }
  }
  layer.append(Leak{layer.shape(), layer.weight("alpha", expected).values}, layer.shape());
}

void rescaling(Layer& layer) {
  layer.append(Affine{.width = size_of(layer.shape()),
                      .gamma = Tensor(std::vector{layer["scale"].number()}),
                      .beta = Tensor(std::vector{layer["offset"].number(0)})},
               layer.shape());
}

}  // namespace modelkeep::network::lower
