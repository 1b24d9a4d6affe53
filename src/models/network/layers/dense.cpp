// Dense, recurrent and embedding layers.

#include "models/network/dialects/dialect.h"
#include "models/network/layers/layer_families.h"

namespace modelkeep::network::lower {
namespace {

using Cell = Recurrence::Cell;

/// The activation of a layer that applies it within a matrix product, where ReLU may treat NaN differently.
NamedActivation read_product_activation(const Layer& layer) {
  NamedActivation activation = read_activation(layer);
  if (activation.each.function == kernels::Function::relu)
    activation.each.function = layer.network().dialect->relu_in_products;
  return activation;
}

void recurrent(Layer& layer, Cell cell, std::size_t gates) {
  layer.expect_rank(2, 2);
  layer.expect_channels("input_dim");
  const std::size_t length = layer.shape()[0];
  const std::size_t features = layer.shape()[1];
  const std::size_t units = layer["units"].given()
                                ? read_size(layer["units"])
                                : layer.weight("recurrent_kernel", {any_extent, any_extent}).shape[0];
  if (layer["go_backwards"].flag(false)) layer.remap(0, AxisRemap::Mode::reverse, length);

  const NamedActivation named =
      cell == Cell::simple ? read_product_activation(layer) : read_activation(layer);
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

}  // namespace

void dense(Layer& layer) {
  layer.expect_rank(1);
  layer.expect_channels("input_dim");
  const std::size_t depth = layer.channels();
  const Weight kernel = layer.weight("kernel", {depth, size_if_given(layer["units"])});
  const std::size_t units = kernel.shape[1];
  Shape output_shape = layer.shape();
  output_shape.back() = units;
  layer.append(Product{depth, units, kernel.values, layer.optional_weight("bias", {1, units})}, output_shape);
  apply_activation(layer, read_product_activation(layer));
}

void simple_rnn(Layer& layer) { recurrent(layer, Cell::simple, 1); }
void lstm(Layer& layer) { recurrent(layer, Cell::lstm, 4); }
void gru(Layer& layer) { recurrent(layer, Cell::gru, 3); }

void append_lookup(Layer& layer, const Weight& table) {
  Shape output_shape = layer.shape();
  output_shape.push_back(table.shape[1]);
  layer.append(Lookup{table.values}, output_shape);
}

void embedding(Layer& layer) {
  if (layer.shape().size() == max_sample_axes) layer.refuse_input("of fewer axes");
  append_lookup(layer, layer.weight("embeddings",
                                    {size_if_given(layer["input_dim"]), size_if_given(layer["output_dim"])}));
}

}  // namespace modelkeep::network::lower
