// Activations, as layers of their own and as the `activation` setting of other layers.

#include <algorithm>
#include <array>

#include "models/network/layers/layer_families.h"

namespace modelkeep::network::lower {
namespace {

using kernels::Function;

struct ActivationType {
  std::string_view name;
  Function function;
  /// The name of its one setting, if it has any.
  std::string_view parameter = {};
  double default_alpha = 0;
};

constexpr std::array<ActivationType, 15> activation_types{{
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

NamedActivation resolve(const Layer& layer, const ActivationType& type, const FieldValue& parameter) {
  if (type.name == "Softmax") {
    layer.expect_rank(1);
    const std::size_t rank = layer.shape().size();
    const FieldValue limit = layer["softmax_limit"];
    return {.each = {limit.given() ? Function::clamp : Function::identity, limit.number(Range::above(0), 1)},
            .softmax_axis = parameter.given() ? read_axis(parameter, rank) : rank - 1};
  }
  if (type.function == Function::gelu)
    return {{parameter.flag(false) ? Function::gelu_tanh : Function::gelu}};
  return {{type.function, parameter.number(Range::finite(), type.default_alpha)}};
}

}  // namespace

std::vector<std::string_view> activation_names() {
  std::vector<std::string_view> names;
  for (const ActivationType& type : activation_types) names.emplace_back(type.name);
  return names;
}

NamedActivation read_activation(const Layer& layer) {
  const FieldValue setting = layer["activation"];
  const ActivationType& type = activation_types.at(read_variant(setting, activation_names()));
  return resolve(layer, type, sole_member(variant_data(setting), type.parameter));
}

void apply_activation(Layer& layer, const NamedActivation& activation) {
  if (!activation.softmax_axis) return layer.activate({activation.each});
  layer.with_axes_last({*activation.softmax_axis},
                       [&] { layer.activate({activation.each, layer.channels()}); });
}

void fused_activation(Layer& layer) { apply_activation(layer, read_activation(layer)); }

void activation(Layer& layer) {
  const ActivationType& type = *std::ranges::find(activation_types, layer.type().name, &ActivationType::name);
  apply_activation(layer, resolve(layer, type, layer[type.parameter]));
}

void parametric_relu(Layer& layer) {
  layer.expect_rank(1);
  Shape expected = layer.shape();
  if (const FieldValue shared = layer["shared_axes"]; shared.given()) {
    for (const FieldValue& axis : shared.items()) expected[read_axis(axis, expected.size())] = 1;
  } else {
    const Shape stored = layer.weight("alpha", Shape(expected.size(), any_extent)).shape;
    for (std::size_t axis = 0; axis < expected.size(); ++axis) {
      if (stored[axis] == 1) expected[axis] = 1;
    }
  }
  layer.append(ParametricRelu{layer.shape(), layer.weight("alpha", expected).values}, layer.shape());
}

void rescaling(Layer& layer) {
  layer.append(Affine{.width = size_of(layer.shape()),
                      .gamma = Tensor(std::vector{layer["scale"].number(Range::finite())}),
                      .beta = Tensor(std::vector{layer["offset"].number(Range::finite(), 0)})},
               layer.shape());
}

}  // namespace modelkeep::network::lower
