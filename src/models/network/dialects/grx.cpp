// The dialect of GRX, the Ruby library grx-tensor. Its layer names follow PyTorch, it computes in f64, and
// its files are a flat list of tensors with no names. Plain safetensors files are flat lists too, so their
// layers are looked for here first.

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "core/work_scope.h"
#include "models/network/dialects/dialect.h"
#include "models/network/layers/layer_families.h"
#include "models/network/tensor_order.h"

namespace modelkeep::network {
namespace grx {
namespace {

using kernels::Function;

constexpr std::string_view layout_option = "linear_layout";
constexpr std::size_t documented_layout = 1;

double read_eps(const Layer& layer) { return layer["eps"].number(Range::at_least(0), 1e-5); }

Shape read_normalized_shape(const FieldValue& setting) {
  return setting.is_list() ? read_sizes(setting) : Shape{read_size(setting)};
}

void linear(Layer& layer) {
  layer.expect_rank(1, 1);
  layer.expect_channels("in_features");
  const std::size_t depth = layer.channels();
  const Weight weight = layer.weight("weight", {size_if_given(layer["out_features"]), depth});
  const std::size_t columns = weight.shape[0];
  // GRX documents the weight as [out, in], but its product ignores the transpose and reads it as [in, out].
  const bool transposed = layer.network().option(layout_option) == documented_layout;
  layer.append(Product{depth, columns, weight.values, layer.optional_weight("bias", {columns}), transposed},
               {columns});
}

/// GRX flattens the indices of all samples together, so each index becomes an output row.
void embedding(Layer& layer) {
  lower::append_lookup(layer, layer.weight("weight", {size_if_given(layer["num_embeddings"]),
                                                      size_if_given(layer["embedding_dim"])}));
  layer.split_into_rows();
}

void layer_norm(Layer& layer) {
  const FieldValue setting = layer["normalized_shape"];
  const Shape normalized = setting.given() ? read_normalized_shape(setting) : layer.shape();
  if (checked_product(normalized) != size_of(layer.shape()))
    layer.refuse_input(fmt::format("as large as its normalized_shape {}", shape_text(normalized)));
  layer.append(Normalization{.width = size_of(normalized), .epsilon = read_eps(layer)}, layer.shape());
  layer.append(lower::gamma_and_beta(layer, normalized), layer.shape());
}

std::optional<Tensor> running_statistic(const Layer& layer, std::string_view name, Range range) {
  const FieldValue setting = layer[name];
  if (!setting.given()) return std::nullopt;
  std::vector<double> values;
  for (const FieldValue& item : setting.items()) values.push_back(item.number(range));
  if (values.size() != layer.channels()) setting.refuse(counted(layer.channels(), "number"));
  return Tensor(std::move(values));
}

void batch_norm(Layer& layer) {
  layer.expect_rank(1, 1);
  layer.expect_channels("num_features");
  Affine affine = lower::gamma_and_beta(layer, layer.shape());
  affine.mean = running_statistic(layer, "running_mean", Range::finite());
  affine.variance = running_statistic(layer, "running_var", Range::at_least(0));
  affine.epsilon = read_eps(layer);
  layer.append(affine, layer.shape());
}

void relu(Layer& layer) { layer.activate({{Function::relu_nan_to_zero}}); }

void leaky_relu(Layer& layer) {
  layer.activate({{Function::leaky_relu, layer["alpha"].number(Range::finite(), 0.01)}});
}

std::optional<Shape> linear_input(const LayerDescription& layer) {
  return layer.width_from("in_features", "weight", 1);
}

std::optional<Shape> embedding_input(const LayerDescription& /*layer*/) { return Shape(); }

std::optional<Shape> layer_norm_input(const LayerDescription& layer) {
  const FieldValue setting = layer["normalized_shape"];
  return setting.given() ? read_normalized_shape(setting) : weight_shape(*layer.record, "gamma");
}

std::optional<Shape> batch_norm_input(const LayerDescription& layer) {
  return layer.width_from("num_features", "gamma", 0);
}

std::vector<LayerType> types() {
  const std::vector<WeightName> scale_and_shift{{.name = "gamma", .alias = "weight"},
                                                {.name = "beta", .alias = "bias"}};
  std::vector<LayerType> all{
      {.name = "Linear",
       .lower = linear,
       .other = {"in_features", "out_features"},
       .weights = {{"weight"}, {"bias", "bias"}},
       .implied_input = linear_input},
      {.name = "Embedding",
       .lower = embedding,
       .other = {"num_embeddings", "embedding_dim"},
       .weights = {{"weight"}},
       .implied_input = embedding_input},
      {.name = "LayerNorm",
       .lower = layer_norm,
       .unstored = {"eps"},
       .other = {"normalized_shape"},
       .weights = scale_and_shift,
       .implied_input = layer_norm_input},
      {.name = "BatchNorm1d",
       .lower = batch_norm,
       .unstored = {"eps", "running_mean", "running_var"},
       .other = {"num_features", "momentum"},
       .weights = scale_and_shift,
       .implied_input = batch_norm_input},
      {.name = "ReLU", .lower = relu, .keeps_shape = true},
      {.name = "LeakyReLU", .lower = leaky_relu, .unstored = {"alpha"}, .keeps_shape = true},
      {.name = "Tanh", .lower = lower::activation, .keeps_shape = true},
      {.name = "Sigmoid", .lower = lower::activation, .keeps_shape = true},
      {.name = "Softmax", .lower = lower::activation, .keeps_shape = true},
      {.name = "Dropout", .lower = lower::identity, .other = {"p"}, .keeps_shape = true},
  };
  // GRX has no such layers. They stand for the arithmetic that a custom module does on tensors.
  std::ranges::move(lower::merge_types(), std::back_inserter(all));
  return all;
}

/// Shapes cannot tell a LayerNorm from a BatchNorm1d, or an Embedding from a Linear, so no layer is guessed.
Record blank_architecture(const Record& weights) {
  List tensors;
  for (const auto& [name, tensor] : weights.at("tensors").record()) {
    const Shape& shape = tensor.tensor().shape();
    tensors.emplace_back(Record{{"name", name}, {"shape", List(shape.begin(), shape.end())}});
  }
  return {{"note",
           "The file shows neither its layers nor how they are wired. List the layers in the order of their "
           "tensors, and add `nodes` unless each one simply reads the one before."},
          {"layers", Value()},
          {"tensors", std::move(tensors)}};
}

/// A GRX file names no tensors. Named ones come from another library, which will not share GRX's way of
/// reading Linear weights, so the default layout is probably wrong for them.
void warn_of_assumed_layout(const Description& network, const Record& tensors) {
  if (network.fields->contains(layout_option) || !has_names(tensors)) return;
  bool layout_matters = false;
  network.for_each_layer([&](const LayerDescription& layer) {
    const std::optional<Shape> shape = weight_shape(*layer.record, "weight");
    layout_matters |=
        layer.type->name == "Linear" && shape && !shape->empty() && std::ranges::min(*shape) > 1;
  });
  if (!layout_matters) return;
  warn(
      "these tensors are not from a GRX file, but Linear reads them as GRX does; state linear_layout: "
      "\"documented\" for row-major [out, in] weights such as PyTorch's, or else \"gem\"");
}

void warn_of_missing_statistics(const LayerDescription& layer) {
  if (layer.type->name != "BatchNorm1d") return;
  std::vector<std::string> assumed;
  if (!layer["running_mean"].given()) assumed.emplace_back("running_mean 0");
  if (!layer["running_var"].given()) assumed.emplace_back("running_var 1");
  if (assumed.empty()) return;
  warn(fmt::format(
      "{}: GRX files do not hold BatchNorm1d's running statistics; using {}, as GRX does after loading. Put "
      "the trained ones in the architecture.",
      layer.path, listing(assumed, "and")));
}

void check_binding(const Description& network, const Model& weights) {
  if (const Value* tensors = weights.fields().find("tensors"))
    warn_of_assumed_layout(network, tensors->record());
  network.for_each_layer([](const LayerDescription& layer) { warn_of_missing_statistics(layer); });
}

}  // namespace
}  // namespace grx

const Dialect& grx_dialect() {
  static const Dialect dialect{
      .name = "grx",
      .library = "GRX",
      .types = grx::types(),
      .options = {{grx::layout_option, {"gem", "documented"}}},
      .statistics = {"running_mean", "running_var"},
      .default_dtype = DType::f64,
      .weights_kind = "tensors",
      .blank_architecture = grx::blank_architecture,
      .check_binding = grx::check_binding,
  };
  return dialect;
}

}  // namespace modelkeep::network
