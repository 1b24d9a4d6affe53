// Dense, recurrent and embedding layers.
#include "models/network/layers/lowering.h"

namespace modelkeep::network::lower {
namespace {

/// The crate's dense product applies ReLU with a maximum that drops NaN.
NamedActivation as_fused_in_product(NamedActivation activation) {
  if (activation.each.function == kernels::Function::relu)
    activation.each.function = kernels::Function::relu_nan_to_zero;
  return activation;
}

void append_lookup(Layer& layer, const Weight& table) {
  Shape output_shape = layer.shape();
  output_shape.push_back(table.shape[1]);
  layer.append(Lookup{table.values}, output_shape);
}

}  // namespace

void dense(Layer& layer) {
  layer.expect_rank(1);
  layer.expect_channels("input_dim");
  const std::size_t depth = layer.channels();
  const Weight kernel = layer.weight("kernel", {depth, layer["units"].size_if_given()});
  const std::size_t units = kernel.shape[1];
  Shape output_shape = layer.shape();
  output_shape.back() = units;
  layer.append(Product{depth, units, kernel.values, layer.optional_weight("bias", {1, units})}, output_shape);
  apply_activation(layer, as_fused_in_product(read_activation(layer)));
}

void recurrent(Layer& layer) {
  using Cell = Recurrence::Cell;
  layer.expect_rank(2, 2);
  layer.expect_channels("input_dim");
  const std::string& name = layer.type().name;
  const auto [cell, gates] = name == "LSTM"  ? std::pair{Cell::lstm, 4U}
                             : name == "GRU" ? std::pair{Cell::gru, 3U}
                                             : std::pair{Cell::simple, 1U};
  const std::size_t length = layer.shape()[0];
  const std::size_t features = layer.shape()[1];
  const std::size_t units = layer["units"].given()
                                ? layer["units"].size()
                                : layer.weight("recurrent_kernel", {any_extent, any_extent}).shape[0];
  if (layer["go_backwards"].flag(false)) layer.resample(0, Resampling::Mode::reverse, length);

  const NamedActivation named =
      cell == Cell::simple ? as_fused_in_product(read_activation(layer)) : read_activation(layer);
  if (named.softmax_axis == 0U) layer["activation"].refuse("a Softmax over the last axis");
  const bool keep_sequence = layer["return_sequences"].flag(false);
  layer.append(Recurrence{.cell = cell,
                          .length = length,
                          .features = features,
                          .units = units,
                          .kernel = layer.weight("kernel", {features, gates * units}).values,
                          .recurrent_kernel = layer.weight("recurrent_kernel", {units, gates * units}).values,
                          .bias = layer.weight("bias", {1, gates * units}).values,
                          .activation = {named.each, named.softmax_axis ? units : 0},
                          .keep_sequence = keep_sequence},
               keep_sequence ? Shape{length, units} : Shape{units});
}

void embedding(Layer& layer) {
  if (layer.shape().size() == max_sample_axes) layer.refuse_input("of fewer axes");
  append_lookup(layer, layer.weight("embeddings", {layer["input_dim"].size_if_given(),
                                                   layer["output_dim"].size_if_given()}));
}

void grx_linear(Layer& layer) {
  layer.expect_rank(1, 1);
  layer.expect_channels("in_features");
  const std::size_t depth = layer.channels();
  const Weight weight = layer.weight("weight", {layer["out_features"].size_if_given(), depth});
  const std::size_t columns = weight.shape[0];
  // The gem's product ignores the strides of its transpose, so [out, in] acts as [in, out].
  layer.append(Product{depth, columns, weight.values, layer.optional_weight("bias", {columns}),
                       layer.draft().documented_linear_layout},
               {columns});
}

void grx_embedding(Layer& layer) {
  const std::size_t indices = size_of(layer.shape());
  append_lookup(layer, layer.weight("weight", {layer["num_embeddings"].size_if_given(),
                                               layer["embedding_dim"].size_if_given()}));
  layer.draft().plan.rows_per_sample *= indices;
  layer.reshape({layer.channels()});
}

}  // namespace modelkeep::network::lower
