#include "models/network/layers/layer_types.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/layers/lowering.h"

namespace modelkeep::network {
namespace {

using Types = std::vector<LayerType>;
using Names = std::vector<std::string>;

void add_spatial_types(Types& types, std::size_t rank) {
  const auto add = [&](std::string_view pattern, LayerType type) {
    type.name = fmt::format(fmt::runtime(pattern), rank);
    type.rank = rank;
    types.push_back(std::move(type));
  };
  const std::string strides = rank == 1 ? "stride" : "strides";
  const Names sliding{strides, "padding", "activation"};
  const Names sizes{"filters", "kernel_size", "dilation_rate"};
  const WeightName bias{"bias", "use_bias"};
  add("Conv{}D", {{}, lower::convolution, sliding, sizes, {{"kernel"}, bias}});
  add("Conv{}DTranspose", {{}, lower::transposed_convolution, sliding, sizes, {{"kernel"}, bias}});
  if (rank < 3) {
    add("DepthwiseConv{}D", {{},
                             lower::depthwise_convolution,
                             sliding,
                             {"depth_multiplier", "kernel_size", "dilation_rate"},
                             {{"kernel"}, bias}});
    add("SeparableConv{}D", {{},
                             lower::separable_convolution,
                             sliding,
                             {"filters", "depth_multiplier", "kernel_size", "dilation_rate"},
                             {{"depthwise_kernel"}, {"pointwise_kernel"}, bias}});
  }
  add("MaxPooling{}D", {{}, lower::pooling, {"pool_size", strides, "padding"}});
  add("AveragePooling{}D", {{}, lower::pooling, {"pool_size", strides, "padding"}});
  add("GlobalMaxPooling{}D", {{}, lower::global_pooling});
  add("GlobalAveragePooling{}D", {{}, lower::global_pooling});
  add("SpatialDropout{}D", {{}, lower::identity, {}, {"rate"}});
  add("ZeroPadding{}D", {{}, lower::zero_padding, {"padding"}});
  add("Cropping{}D", {{}, lower::cropping, {"cropping"}});
  add("UpSampling{}D", {{}, lower::upsampling, rank == 2 ? Names{"size", "interpolation"} : Names{"size"}});
}

Types rustyml_types() {
  const std::vector<WeightName> gates{{"kernel"}, {"recurrent_kernel"}, {"bias"}};
  const Names recurrent{"input_dim", "units", "return_sequences", "go_backwards"};
  const WeightName gamma{"gamma", "scale"};
  const WeightName beta{"beta", "center"};
  Types types{
      {"Dense", lower::dense, {"activation"}, {"input_dim", "units"}, {{"kernel"}, {"bias", "use_bias"}}},
      {"SimpleRNN", lower::recurrent, {"activation"}, recurrent, gates},
      {"LSTM", lower::recurrent, {"activation"}, recurrent, gates},
      {"GRU", lower::recurrent, {"activation"}, recurrent, gates},
      {"Embedding", lower::embedding, {}, {"input_dim", "output_dim"}, {{"embeddings"}}},
      {"BatchNormalization",
       lower::batch_normalization,
       {"epsilon"},
       {"momentum"},
       {gamma, beta, {"moving_mean"}, {"moving_variance"}}},
      {"LayerNormalization", lower::layer_normalization, {"epsilon", "normalized_axis"}, {}, {gamma, beta}},
      {"GroupNormalization", lower::group_normalization, {"num_groups", "epsilon"}, {}, {gamma, beta}},
      {"InstanceNormalization", lower::group_normalization, {"epsilon"}, {}, {gamma, beta}},
      {"UnitNormalization", lower::unit_normalization, {"axis"}},
      {"PReLU", lower::parametric_relu, {}, {"alpha", "shared_axes"}, {{"alpha"}}},
      {"LeakyReLU", lower::activation, {"negative_slope"}},
      {"ELU", lower::activation, {"alpha"}},
      {"GELU", lower::activation, {"approximate"}},
      {"Softmax", lower::activation, {}, {"axis"}},
      {"Rescaling", lower::rescaling, {"scale", "offset"}},
      {"Identity", lower::identity},
      {"Dropout", lower::identity, {}, {"rate", "noise_shape"}},
      {"GaussianDropout", lower::identity, {}, {"rate"}},
      {"GaussianNoise", lower::identity, {}, {"stddev"}},
      {"Flatten", lower::flatten},
      {"Reshape", lower::reshape, {"target_shape"}},
      {"Permute", lower::permute, {"dims"}},
      {"RepeatVector", lower::repeat_vector, {"n"}},
      {"Reverse", lower::reverse, {"axis"}},
  };
  for (const std::string& name : lower::activation_names()) {
    if (std::ranges::find(types, name, &LayerType::name) == types.end())
      types.push_back({name, lower::activation});
  }
  for (std::size_t rank = 1; rank <= 3; ++rank) add_spatial_types(types, rank);
  for (LayerType& type : types) type.other.insert(type.other.end(), {"input_shape", "random_state"});
  return types;
}

Types grx_types() {
  return {
      {"Linear", lower::grx_linear, {}, {"in_features", "out_features"}, {{"weight"}, {"bias", "bias"}}},
      {"Embedding", lower::grx_embedding, {}, {"num_embeddings", "embedding_dim"}, {{"weight"}}},
      {"LayerNorm", lower::grx_layer_norm, {"eps"}, {"normalized_shape"}, {{"gamma"}, {"beta"}}},
      {"BatchNorm1d",
       lower::grx_batch_norm,
       {"eps", "running_mean", "running_var"},
       {"num_features", "momentum"},
       {{"gamma"}, {"beta"}}},
      {"ReLU", lower::grx_activation},
      {"LeakyReLU", lower::grx_activation, {"alpha"}},
      {"Tanh", lower::activation},
      {"Sigmoid", lower::activation},
      {"Softmax", lower::activation},
      {"Dropout", lower::identity, {}, {"p"}},
  };
}

[[noreturn]] void refuse_type(Conventions conventions, const std::string& name, std::size_t index) {
  const Names merges{"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate"};
  const std::string reason = std::ranges::find(merges, name) != merges.end()
                                 ? "it belongs to a graph model, and only sequential ones run"
                                 : fmt::format("it is not among the {} layers that this release runs",
                                               conventions == Conventions::grx ? "GRX" : "RustyML");
  throw UnsupportedFormat(fmt::format("cannot run {}: {}", in_quotes(name), reason),
                          {.field = layer_path(index, "type")});
}

Names settings_of(const LayerType& type) {
  Names names = type.decisive;
  names.insert(names.end(), type.other.begin(), type.other.end());
  for (const WeightName& weight : type.weights) {
    if (!weight.toggle.empty()) names.push_back(weight.toggle);
  }
  return names;
}

}  // namespace

std::string conventions_name(Conventions conventions) {
  return conventions == Conventions::grx ? "grx" : "rustyml";
}

bool LayerType::accepts(std::string_view setting) const {
  return setting == "type" || setting == "weights" || std::ranges::count(settings_of(*this), setting) > 0;
}

bool LayerType::keeps_shape() const {
  return lower == lower::identity || lower == lower::activation || lower == lower::grx_activation;
}

Names LayerType::weight_names(const Record& settings) const {
  Names names;
  for (const WeightName& weight : weights) {
    const Value* toggle = weight.toggle.empty() ? nullptr : settings.find(weight.toggle);
    if (toggle == nullptr || *toggle != Value(false)) names.push_back(weight.name);
  }
  return names;
}

const LayerType* find_layer_type(Conventions conventions, std::string_view name) {
  static const Types rustyml = rustyml_types();
  static const Types grx = grx_types();
  const Types& types = conventions == Conventions::grx ? grx : rustyml;
  const auto found = std::ranges::find(types, name, &LayerType::name);
  return found == types.end() ? nullptr : &*found;
}

const LayerType& checked_layer_type(Conventions conventions, const Value& layer, std::size_t index) {
  if (layer.type() != ValueType::record) {
    throw InvalidInput(expected_found("a layer with a type", value_text(layer)),
                       {.field = layer_path(index)});
  }
  const Value* name = layer.record().find("type");
  if (name == nullptr || name->type() != ValueType::text) {
    throw InvalidInput(expected_found("the name of a layer type", name ? value_text(*name) : "nothing"),
                       {.field = layer_path(index, "type")});
  }
  const LayerType* type = find_layer_type(conventions, name->text());
  if (type == nullptr) refuse_type(conventions, name->text(), index);
  for (const auto& [setting, value] : layer.record()) {
    if (!type->accepts(setting)) {
      const Names known = settings_of(*type);
      throw UnsupportedFormat(fmt::format("{} has no such setting; it has {}", type->name,
                                          known.empty() ? "none" : listing(known, "and")),
                              {.field = layer_path(index, setting)});
    }
    if (value.is_null()) {
      throw InvalidInput(
          fmt::format("fill in this blank of {}, or delete it if its default was used", type->name),
          {.field = layer_path(index, setting)});
    }
  }
  return *type;
}

std::string layer_path(std::size_t index, std::string_view name) {
  return fmt::format("layers[{}]{}{}", index, name.empty() ? "" : ".", name);
}

}  // namespace modelkeep::network
