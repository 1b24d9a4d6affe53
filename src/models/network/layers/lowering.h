#pragma once

#include <string>
#include <vector>

#include "models/network/layers/layer.h"

// Each function checks one family of layers and appends the steps that compute it.
namespace modelkeep::network::lower {

[[nodiscard]] std::vector<std::string> activation_names();
/// Applies the layer's `activation` setting.
void fused_activation(Layer& layer);
void activation(Layer& layer);
void parametric_relu(Layer& layer);
void rescaling(Layer& layer);

void dense(Layer& layer);
void recurrent(Layer& layer);
void embedding(Layer& layer);

void convolution(Layer& layer);
void transposed_convolution(Layer& layer);
void depthwise_convolution(Layer& layer);
void separable_convolution(Layer& layer);
void pooling(Layer& layer);
void global_pooling(Layer& layer);

void batch_normalization(Layer& layer);
void layer_normalization(Layer& layer);
void group_normalization(Layer& layer);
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

void grx_linear(Layer& layer);
void grx_embedding(Layer& layer);
void grx_layer_norm(Layer& layer);
void grx_batch_norm(Layer& layer);
void grx_activation(Layer& layer);

/// Reads an `activation` setting without applying it; `axis` is that of a softmax.
struct NamedActivation {
  kernels::Activation each = {};
  std::optional<std::size_t> softmax_axis = {};
};
[[nodiscard]] NamedActivation read_activation(const Layer& layer);
void apply_activation(Layer& layer, const NamedActivation& activation);

}  // namespace modelkeep::network::lower
