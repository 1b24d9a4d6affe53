// The dialect of RustyML, a machine-learning library in Rust. Its layers follow Keras: samples are channels
// last, and settings carry the names of the constructors' arguments and of the `with_` builders.

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "core/work_scope.h"
#include "models/network/dialects/dialect.h"
#include "models/network/dialects/rustyml_notes.h"
#include "models/network/dialects/rustyml_template.h"
#include "models/network/dialects/rustyml_upgrade.h"
#include "models/network/layers/layer_families.h"

namespace modelkeep::network {
namespace {

using Types = std::vector<LayerType>;
using Names = std::vector<std::string>;

void add_spatial_types(Types& types, std::size_t rank) {
  const auto add = [&](std::string_view pattern, LayerType type) -> LayerType& {
    type.name = fmt::format(fmt::runtime(pattern), rank);
    type.rank = rank;
    return types.emplace_back(std::move(type));
  };
  const std::string strides = rank == 1 ? "stride" : "strides";
  const Names sliding{strides, "padding", "activation"};
  const Names sizes{"filters", "kernel_size", "dilation_rate"};
  const WeightName bias{"bias", "use_bias"};
  add("Conv{}D", {{}, lower::convolution, sliding, sizes, {{"kernel"}, bias}}).may_pad_causally = rank == 1;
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
  add("MaxPooling{}D", {{}, lower::max_pooling, {"pool_size", strides, "padding"}});
  add("AveragePooling{}D", {{}, lower::average_pooling, {"pool_size", strides, "padding"}});
  add("GlobalMaxPooling{}D", {{}, lower::global_max_pooling});
  add("GlobalAveragePooling{}D", {{}, lower::global_average_pooling});
  add("SpatialDropout{}D", {{}, lower::identity, {}, {"rate"}}).keeps_shape = true;
  add("ZeroPadding{}D", {{}, lower::zero_padding, {"padding"}});
  add("Cropping{}D", {{}, lower::cropping, {"cropping"}});
  add("UpSampling{}D", {{}, lower::upsampling, rank == 2 ? Names{"size", "interpolation"} : Names{"size"}});
}

/// The activations and dropouts.
Types shape_keeping_types() {
  Types types{
      {"LeakyReLU", lower::activation, {"negative_slope"}},
      {"ELU", lower::activation, {"alpha"}},
      {"GELU", lower::activation, {"approximate"}},
      {"Softmax", lower::activation, {}, {"axis"}},
      {"Identity", lower::identity},
      {"Dropout", lower::identity, {}, {"rate", "noise_shape"}},
      {"GaussianDropout", lower::identity, {}, {"rate"}},
      {"GaussianNoise", lower::identity, {}, {"stddev"}},
  };
  for (const std::string_view name : lower::activation_names()) {
    if (std::ranges::count(types, name, &LayerType::name) == 0)
      types.push_back({std::string(name), lower::activation});
  }
  for (LayerType& type : types) type.keeps_shape = true;
  return types;
}

std::optional<Shape> dense_input(const LayerDescription& layer) {
  return layer.width_from("input_dim", "kernel", 0);
}

Types rustyml_types() {
  const std::vector<WeightName> gates{{"kernel"}, {"recurrent_kernel"}, {"bias"}};
  const Names recurrent{"input_dim", "units", "return_sequences", "go_backwards"};
  const WeightName gamma{.name = "gamma", .toggle = "scale", .neutral = 1};
  const WeightName beta{"beta", "center"};
  Types types{
      {.name = "Dense",
       .lower = lower::dense,
       .unstored = {"activation"},
       .other = {"input_dim", "units"},
       .weights = {{"kernel"}, {"bias", "use_bias"}},
       .implied_input = dense_input},
      {"SimpleRNN", lower::simple_rnn, {"activation"}, recurrent, gates},
      {"LSTM", lower::lstm, {"activation"}, recurrent, gates},
      {"GRU", lower::gru, {"activation"}, recurrent, gates},
      {"Embedding", lower::embedding, {}, {"input_dim", "output_dim"}, {{"embeddings"}}},
      {"BatchNormalization",
       lower::batch_normalization,
       {"epsilon"},
       {"momentum"},
       {gamma, beta, {"moving_mean"}, {"moving_variance"}}},
      {"LayerNormalization", lower::layer_normalization, {"epsilon", "normalized_axis"}, {}, {gamma, beta}},
      {"GroupNormalization", lower::group_normalization, {"num_groups", "epsilon"}, {}, {gamma, beta}},
      {"InstanceNormalization", lower::instance_normalization, {"epsilon"}, {}, {gamma, beta}},
      {"UnitNormalization", lower::unit_normalization, {"axis"}},
      {"PReLU", lower::parametric_relu, {}, {"alpha", "shared_axes"}, {{"alpha"}}},
      {"Rescaling", lower::rescaling, {"scale", "offset"}},
      {"Flatten", lower::flatten},
      {"Reshape", lower::reshape, {"target_shape"}},
      {"Permute", lower::permute, {"dims"}},
      {"RepeatVector", lower::repeat_vector, {"n"}},
      {"Reverse", lower::reverse, {"axis"}},
  };
  std::ranges::move(shape_keeping_types(), std::back_inserter(types));
  std::ranges::move(lower::merge_types(), std::back_inserter(types));
  for (std::size_t rank = 1; rank <= 3; ++rank) add_spatial_types(types, rank);
  for (LayerType& type : types) type.other.insert(type.other.end(), {"input_shape", "random_state"});
  return types;
}

/// A file spells a Reverse layer with its axis, as in "Reverse(1)".
std::string stored_type(const LayerDescription& layer) {
  const std::string& type = layer.record->at("type").text();
  if (type != "Reverse" || layer.is_custom()) return type;
  constexpr auto last = static_cast<std::int64_t>(max_sample_axes);
  return fmt::format("Reverse({})", layer["axis"].whole_number(-last, last));
}

/// No RustyML layer has a tensor called `weight`, but nearly all of PyTorch's do. Such a tensor can fit by
/// its shape and still be laid out for other arithmetic, which nothing else would reveal.
void warn_of_pytorch_names(const Record& tensors) {
  const auto* found = std::ranges::find_if(tensors, [](const Field& tensor) {
    return std::string_view(tensor.name).substr(tensor.name.rfind('.') + 1).starts_with("weight");
  });
  if (found == tensors.end()) return;
  warn(fmt::format(
      "{} is named as in PyTorch, but RustyML's layers take kernels as [size..., in, out], flatten with the "
      "channels last, and have another GRU, so the answers may be wrong. Once you have allowed for that, use "
      "their names, such as `kernel`",
      in_quotes(found->name)));
}

void check_rustyml_binding(const Description& network, const Model& weights) {
  if (const Value* tensors = weights.fields().find("tensors")) warn_of_pytorch_names(tensors->record());
  rustyml_notes::compare_with_architecture(network, weights);
}

}  // namespace

const Dialect& rustyml_dialect() {
  static const Dialect dialect{
      .name = "rustyml",
      .library = "RustyML",
      .types = rustyml_types(),
      // RustyML's matrix product applies ReLU with a maximum that drops NaN.
      .relu_in_products = kernels::Function::relu_nan_to_zero,
      .weights_kind = "network_weights",
      .stored_type = stored_type,
      .stored_input = rustyml_notes::network_input,
      .was_built_for = rustyml_notes::was_built_for,
      .blank_architecture = blank_rustyml_architecture,
      .needs_upgrade = is_old_rustyml,
      .upgrade = upgrade_old_rustyml,
      .check_binding = check_rustyml_binding,
  };
  return dialect;
}

}  // namespace modelkeep::network
