#include "formats/rustyml_network/variants.h"

#include <algorithm>
#include <array>

#include "formats/rustyml/postcard.h"

namespace modelkeep::rustyml_network {
namespace {

using Name = std::string_view;

constexpr auto weightless_since_15 = std::to_array<Name>({
    "LeakyReLU",     "ELU",           "SELU",          "Softplus",   "Softsign",     "HardSigmoid",
    "Exponential",   "Identity",      "Reshape",       "Permute",    "RepeatVector", "UnitNormalization",
    "ZeroPadding1D", "ZeroPadding2D", "ZeroPadding3D", "Cropping1D", "Cropping2D",   "Cropping3D",
    "UpSampling1D",  "UpSampling2D",  "UpSampling3D",
});
constexpr auto since_16 = std::to_array<Name>(
    {"Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Rescaling"});
constexpr auto since_17 = std::to_array<Name>({"GELU", "SiLU", "Mish"});

std::vector<WeightVariant> list_variants() {
  constexpr std::size_t dynamic = postcard::dynamic_rank;
  const std::vector<ArraySlot> recurrent = {{"kernel", 2}, {"recurrent_kernel", 2}, {"bias", 2}};
  const std::vector<ArraySlot> affine = {{"gamma", dynamic}, {"beta", dynamic}};
  const auto convolution = [](std::size_t axes) {
    return std::vector<ArraySlot>{{"kernel", axes + 2}, {"bias", 1}};
  };
  const auto separable = [](std::size_t axes) {
    return std::vector<ArraySlot>{
        {"depthwise_kernel", axes + 2}, {"pointwise_kernel", axes + 2}, {"bias", 1}};
  };
  return {
      {"Dense", {{"kernel", 2}, {"bias", 2}}},
      {"SimpleRNN", recurrent},
      {"LSTM", recurrent},
      {"GRU", recurrent},
      {"Conv1D", convolution(1)},
      {"Conv2D", convolution(2)},
      {"Conv3D", convolution(3)},
      {"SeparableConv2D", separable(2)},
      {"DepthwiseConv2D", convolution(2)},
      {"BatchNormalization",
       {{"gamma", dynamic}, {"beta", dynamic}, {"moving_mean", dynamic}, {"moving_variance", dynamic}}},
      {"LayerNormalization", affine},
      {"InstanceNormalization", affine},
      {"GroupNormalization", affine},
      {"Empty", {}},
      {"Embedding", {{"embeddings", 2}}},
      {"Conv1DTranspose", convolution(1)},
      {"Conv2DTranspose", convolution(2)},
      {"Conv3DTranspose", convolution(3)},
      {"PReLU", {{"alpha", dynamic}}},
      {"DepthwiseConv1D", convolution(1)},
      {"SeparableConv1D", separable(1)},
  };
}

}  // namespace

const std::vector<WeightVariant>& variants() {
  static const std::vector<WeightVariant> all = list_variants();
  return all;
}

std::optional<std::size_t> variant_named(std::string_view name) {
  const auto found = std::ranges::find(variants(), name, &WeightVariant::name);
  if (found == variants().end()) return std::nullopt;
  return static_cast<std::size_t>(found - variants().begin());
}

bool may_use_variant(std::string_view layer_type, std::size_t variant) {
  const std::size_t own = variant_named(layer_type).value_or(empty_variant);
  return own >= empty_variant || variant == own || variant == empty_variant;
}

bool is_usually_trainable(std::string_view array_name) {
  return array_name != "moving_mean" && array_name != "moving_variance";
}

rustyml::Release first_release_with(std::string_view layer_type) {
  const auto is_among = [&](const auto& types) {
    return std::ranges::find(types, layer_type) != types.end();
  };
  if (is_among(since_17)) return {17};
  // The type of a Reverse layer includes its axis.
  if (is_among(since_16) || layer_type.starts_with("Reverse(")) return {16};
  if (is_among(weightless_since_15) || variant_named(layer_type) > empty_variant) return {15};
  return {14};
}

}  // namespace modelkeep::rustyml_network
