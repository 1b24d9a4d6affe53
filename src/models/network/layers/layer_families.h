#pragma once

#include <string_view>
#include <vector>

#include "models/network/layers/layer.h"

// To "lower" a layer is to check its settings and weights against the shape that reaches it, and to append
// the steps that compute it to the plan. A dialect's table gives each of its layer types one of these.
namespace modelkeep::network::lower {

[[nodiscard]] std::vector<std::string_view> activation_names();
/// Applies the layer's `activation` setting.
void fused_activation(Layer& layer);
void activation(Layer& layer);
void parametric_relu(Layer& layer);
void rescaling(Layer& layer);

void dense(Layer& layer);
void simple_rnn(Layer& layer);
void lstm(Layer& layer);
void gru(Layer& layer);
void embedding(Layer& layer);

void convolution(Layer& layer);
void transposed_convolution(Layer& layer);
void depthwise_convolution(Layer& layer);
void separable_convolution(Layer& layer);
void max_pooling(Layer& layer);
void average_pooling(Layer& layer);
void global_max_pooling(Layer& layer);
void global_average_pooling(Layer& layer);

void batch_normalization(Layer& layer);
void layer_normalization(Layer& layer);
void group_normalization(Layer& layer);
void instance_normalization(Layer& layer);
void unit_normalization(Layer& layer);

void identity(Layer& layer);
void flatten(Layer& layer);
void reshape(Layer& layer);
void permute(Layer& layer);
void repeat_vector(Layer& layer);
void reverse(Layer& layer);
void zero_padding(Layer& layer);
void cropping(Layer& layer);
void upsampling(Layer& layer);

/// The seven layers that merge their inputs, which are the same in every dialect.
[[nodiscard]] std::vector<LayerType> merge_types();

// Parts of the above, from which a dialect can build layers of its own.

void append_lookup(Layer& layer, const Weight& table);
/// The scale and shift of a normalisation layer, each of `shape` unless the layer lacks it.
[[nodiscard]] Affine gamma_and_beta(Layer& layer, const Shape& shape);

/// An `activation` setting that has been read but not yet applied.
struct NamedActivation {
  kernels::Activation each = {};
  std::optional<std::size_t> softmax_axis = {};
};
[[nodiscard]] NamedActivation read_activation(const Layer& layer);
void apply_activation(Layer& layer, const NamedActivation& activation);

}  // namespace modelkeep::network::lower
