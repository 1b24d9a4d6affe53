#include "formats/rustyml_network/channels_last.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <numeric>
#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/rustyml_network/variants.h"

namespace modelkeep::rustyml_network {
namespace {

using rustyml::Release;

bool has_part(std::string_view type, std::string_view part) {
  return type.find(part) != std::string_view::npos;
}
bool is_recurrent(std::string_view type) { return type == "SimpleRNN" || type == "LSTM" || type == "GRU"; }

/// Axis i of the result is axis `order[i]` of the tensor.
Tensor with_axes(const Tensor& tensor, const Shape& order) {
  Shape old_strides(tensor.rank(), 1);
  for (std::size_t axis = tensor.rank() - 1; axis > 0; --axis)
    old_strides[axis - 1] = old_strides[axis] * tensor.shape()[axis];
  Shape shape;
  for (const std::size_t axis : order) shape.push_back(tensor.shape()[axis]);
  const auto values = tensor.values<float>();
  std::vector<float> moved(values.size());
  for (std::size_t to = 0; to < moved.size(); ++to) {
    std::size_t from = 0;
    for (std::size_t axis = shape.size(), rest = to; axis-- > 0; rest /= shape[axis])
      from += rest % shape[axis] * old_strides[order[axis]];
    moved[to] = values[from];
  }
  return {std::move(moved), std::move(shape)};
}

/// [F, C, k...] becomes [k..., C, F]. A depthwise kernel was [C, 1, k...], so its two channel axes keep their
/// order.
Tensor channels_last_kernel(const Tensor& kernel, bool depthwise) {
  Shape order(kernel.rank() - 2);
  std::iota(order.begin(), order.end(), std::size_t{2});
  order.insert(order.end(), {depthwise ? 0U : 1U, depthwise ? 1U : 0U});
  return with_axes(kernel, order);
}

/// The old GRU has its reset gate before its update gate, and its update gate z weighs the new state where
/// today's weighs the old one. Since 1 - sigmoid(a) is sigmoid(-a), negating that gate's weights makes up for
/// it.
Tensor todays_gru_gates(const Tensor& gates) {
  if (gates.shape()[1] % 3 != 0)
    throw InvalidInput(expected_found("three gates side by side", tensor_text(gates)));
  const std::size_t units = gates.shape()[1] / 3;
  std::vector<float> values(gates.values<float>().begin(), gates.values<float>().end());
  for (std::size_t row = 0; row < values.size(); row += 3 * units) {
    for (std::size_t i = row; i < row + units; ++i) values[i] = -std::exchange(values[i + units], values[i]);
  }
  return {std::move(values), gates.shape()};
}

Tensor todays_array(std::string_view variant, const ArraySlot& slot, const Tensor& old, Release release) {
  const bool is_convolution = has_part(variant, "Conv");
  const bool any_rank = has_part(variant, "Normalization") || (is_convolution && slot.name == "bias");
  if (old.size() == 0 || (!any_rank && old.rank() != slot.rank)) {
    throw InvalidInput(
        expected_found(any_rank ? "values" : fmt::format("values in {} axes", slot.rank), tensor_text(old)));
  }
  // Before 0.12, a gamma of several axes means arithmetic of its own, so its shape must stay visible.
  if (any_rank) return is_convolution || release >= Release{12} ? old.reshaped({old.size()}) : old;
  if (is_convolution) return channels_last_kernel(old, variant == "DepthwiseConv2D");
  return variant == "GRU" ? todays_gru_gates(old) : old;
}

/// The channels in an output shape such as "(8, 3, 28, 28)". Empty unless it has spatial axes.
std::optional<std::size_t> printed_channels(const std::string& shape) {
  if (std::ranges::count(shape, ',') < 2) return std::nullopt;
  const std::size_t start = std::min(shape.find(',') + 2, shape.size());
  std::size_t channels = 0;
  std::from_chars(shape.data() + start, shape.data() + shape.size(), channels);
  return channels > 0 ? std::optional(channels) : std::nullopt;
}

/// Whether a layer treats all the values of a flat sample alike, apart from having weights for each.
bool ignores_order(std::string_view type) {
  constexpr auto types = std::to_array<std::string_view>({"Linear", "ReLU", "Sigmoid", "Tanh", "Softmax",
                                                          "Dropout", "GaussianDropout", "GaussianNoise",
                                                          "BatchNormalization", "LayerNormalization"});
  return std::ranges::count(types, type) > 0;
}

/// Flattening a channels-last sample puts its values in another order. This gives the same order to the
/// weights of the layers after the Flatten, up to the first Dense. Returns false, and changes nothing, if it
/// cannot.
bool reorder_after_flatten(std::span<Layer> later, std::size_t channels) {
  std::vector<Tensor*> by_value;
  for (Layer& layer : later) {
    if (layer.arrays.empty() && ignores_order(layer.type)) continue;
    if (layer.arrays.empty() || (layer.type != "Dense" && !ignores_order(layer.type))) return false;
    for (Array& array : layer.arrays) {
      if (array.name != "bias") by_value.push_back(&array.values);
    }
    if (layer.type != "Dense") continue;
    const auto divides = [&](const Tensor* tensor) {
      return tensor->rank() > 0 && tensor->shape()[0] % channels == 0;
    };
    if (!std::ranges::all_of(by_value, divides)) return false;
    for (Tensor* tensor : by_value) {
      const std::size_t rows = tensor->shape()[0];
      const Tensor split = tensor->reshaped({channels, rows / channels, tensor->size() / rows});
      *tensor = with_axes(split, {1, 0, 2}).reshaped(tensor->shape());
    }
    return true;
  }
  return false;
}

/// Follows the channels through the layers, and reorders the weights after each Flatten. Returns the first
/// reason why the same list of layers would not do for channels-last samples, or nothing.
std::string follow_channels(std::vector<Layer>& layers) {
  std::string obstacle;
  std::optional<std::size_t> channels;
  bool after_pooling = false;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    Layer& layer = layers[index];
    const auto object = [&](std::string_view reason) {
      if (obstacle.empty()) obstacle = fmt::format("layers[{}], a {}, {}", index, layer.type, reason);
    };
    const bool has_weights = !layer.arrays.empty();
    if (has_part(layer.type, "Normalization") && has_weights && layer.arrays[0].values.rank() > 1) {
      object("has weights for every position");
    } else if (has_part(layer.type, "Conv") && has_weights) {
      channels = layer.arrays.back().values.size();
    } else if (layer.type.starts_with("Global") || layer.type == "Dense" || is_recurrent(layer.type)) {
      if (channels && is_recurrent(layer.type)) object("takes the channels for its time steps");
      channels.reset();
      after_pooling = false;
    } else if (layer.type == "Flatten" && channels) {
      const auto later = std::span(layers).subspan(index + 1);
      if (reorder_after_flatten(later, *channels)) {
        layer.flattened_channels = channels;
      } else if (!later.empty()) {
        object("is not followed by a Dense layer that could take its values in another order");
      }
      channels.reset();
      after_pooling = false;
    } else if (layer.type == "Flatten" && after_pooling) {
      object("takes samples whose number of channels the file does not show");
    } else if (!channels && layer.type != "LayerNormalization" &&
               (has_part(layer.type, "Pooling") || has_part(layer.type, "Normalization"))) {
      channels = printed_channels(layer.output_shape);
      after_pooling |= has_part(layer.type, "Pooling");
    }
  }
  return obstacle;
}

bool has_channel_axis(const Layer& layer) {
  constexpr auto parts =
      std::to_array<std::string_view>({"Conv", "Pooling", "GroupNorm", "InstanceNorm", "BatchNorm"});
  return std::ranges::any_of(parts, [&](std::string_view part) { return has_part(layer.type, part); });
}

/// Whether samples are flattened before any layer has shown their channels. The weights then keep their
/// order.
bool flattens_first(const std::vector<Layer>& layers) {
  const auto first = std::ranges::find_if(layers, [](const Layer& layer) {
    return has_channel_axis(layer) || layer.type == "Flatten" || layer.type == "Dense" ||
           is_recurrent(layer.type);
  });
  return first != layers.end() && first->type == "Flatten";
}

}  // namespace

Decoded decode_old_layers(std::vector<Layer> layers, Release release) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const WeightVariant& variant = variants()[layers[index].variant];
    for (std::size_t i = 0; i < variant.slots.size(); ++i) {
      Tensor& values = layers[index].arrays[i].values;
      try {
        values = todays_array(variant.name, variant.slots[i], values, release);
      } catch (Error& error) {
        nest_field(error, fmt::format("layers[{}].weights.{}", index, variant.slots[i].name));
        throw;
      }
    }
  }
  Record origin{{"format", "rustyml"}, {"version", release.text()}};
  if (std::string obstacle = follow_channels(layers); !obstacle.empty())
    origin.set("needs_architecture", obstacle);
  return {.model = Model("network_weights", fields_of(layers, 1, std::move(origin))),
          .version = release.text(),
          .type = std::string(network_type_name)};
}

void announce_migration(const Model& model, std::vector<Layer>& layers) {
  if (const std::string added = origin_text(model, "added_layers"); !added.empty()) {
    warn(fmt::format(
        "to answer as RustyML {} did, the file has layers that the old model had not: {}. `modelkeep inspect "
        "--arch-template` on the network lists all its layers and settings",
        origin_text(model, "upgraded_from"), added));
  }
  if (const std::string limit = origin_text(model, "softmax_limit"); !limit.empty()) {
    warn(
        fmt::format("RustyML {0} clamps the inputs of a Softmax to between -{1} and {1}, and later releases "
                    "do not, so they "
                    "answer otherwise for a row that goes beyond that",
                    origin_text(model, "upgraded_from"), limit));
  }
  const std::optional<Release> source = rustyml::release_of_origin(model);
  if (!source || !source->is_before_0_14()) return;
  if (const std::string obstacle = origin_text(model, "needs_architecture"); !obstacle.empty()) {
    throw UnsupportedFormat(fmt::format(
        "today's RustyML has no equal of this network with the same layers: {}. Give its settings with the "
        "`architecture` option (--arch in the command), and the layers that it needs are added",
        obstacle));
  }
  const auto any_type_has = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(layers, [&](const Layer& layer) {
      return std::ranges::any_of(parts, [&](std::string_view part) { return has_part(layer.type, part); });
    });
  };
  std::vector<std::string> exceptions;
  if (flattens_first(layers)) {
    warn(
        fmt::format("the network flattens its samples first, so the new file takes their values in the same "
                    "order as in RustyML {}: do not move their channels",
                    source->text()));
  } else if (std::ranges::any_of(layers, has_channel_axis)) {
    warn(
        fmt::format("samples with spatial axes were channels first in RustyML {}, and the new file takes "
                    "them channels last",
                    source->text()));
    exceptions.emplace_back(
        "a Softmax or LayerNormalization acts on such a sample, or `channel_axis` is not 1");
  }
  if (*source < Release{12} && any_type_has({"Conv1D", "Conv3D", "Separable"}))
    exceptions.emplace_back("a Conv1D, Conv3D or SeparableConv2D has Same padding");
  if (*source < Release{12} && any_type_has({"LSTM", "GRU"}))
    exceptions.emplace_back("it has an LSTM or GRU, unless that had the activation Linear and now gets Tanh");
  if (!exceptions.empty()) {
    warn(fmt::format(
        "with the same settings the network answers differently if {}; the `architecture` option (--arch in "
        "the command) makes up for that",
        listing(exceptions, "or if")));
  }
  // These texts describe channels-first shapes.
  for (Layer& layer : layers) layer.output_shape = unknown_output_shape;
}

}  // namespace modelkeep::rustyml_network
