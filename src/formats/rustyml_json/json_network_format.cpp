// The read-only Format of the networks of RustyML 0.8 to 0.12. It collects each layer's arrays as 0.13 would
// have stored them, and rustyml_network/channels_last.h does the rest.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/sidecar.h"
#include "formats/rustyml_json/serde_json.h"
#include "formats/rustyml_network/channels_last.h"
#include "formats/rustyml_network/releases.h"
#include "formats/rustyml_network/variants.h"

namespace modelkeep {
namespace rustyml_network {
namespace {

using rustyml::Release;

std::string_view json_name(const WeightVariant& variant, std::string_view name) {
  if (name == "kernel" && variant.slots.size() == 2) return "weight";
  if (name == "depthwise_kernel") return "depthwise_weight";
  if (name == "pointwise_kernel") return "pointwise_weight";
  if (name == "moving_mean") return "running_mean";
  return name == "moving_variance" ? "running_var" : name;
}

Tensor as_f32(std::span<const double> numbers, Shape shape) {
  std::vector<float> values;
  values.reserve(numbers.size());
  for (const double number : numbers) {
    // The shortest digits of the largest f32 are a little more than its value.
    if (std::abs(number) >= 0x1.ffffffp127)
      throw InvalidInput(fmt::format("expected an f32, found {}", number));
    values.push_back(static_cast<float>(number));
  }
  return {std::move(values), std::move(shape)};
}

/// Before 0.12 each gate of an LSTM or GRU has arrays of its own. This puts them side by side.
Tensor join_gates(const Record& weights, std::string_view name, const std::vector<std::string_view>& gates) {
  std::vector<Tensor> parts;
  for (const std::string_view gate : gates) {
    parts.push_back(weights.at(gate).record().at(name).tensor());
    if (parts.back().rank() != 2 || parts.back().size() == 0 || parts.back().shape() != parts[0].shape())
      throw InvalidInput(
          expected_found("a matrix of the same shape for each gate", tensor_text(parts.back())));
  }
  const std::size_t rows = parts[0].shape()[0];
  const std::size_t units = parts[0].shape()[1];
  std::vector<double> joined;
  for (std::size_t row = 0; row < rows; ++row) {
    for (const Tensor& part : parts)
      std::ranges::copy(part.values<double>().subspan(row * units, units), std::back_inserter(joined));
  }
  return as_f32(joined, {rows, units * parts.size()});
}

Tensor read_json_array(const Record& weights, const WeightVariant& variant, std::string_view name) {
  if (weights.contains("forget")) return join_gates(weights, name, {"input", "forget", "cell", "output"});
  if (weights.contains("reset")) return join_gates(weights, name, {"reset", "update", "candidate"});
  const Tensor& array = weights.at(json_name(variant, name)).tensor();
  Tensor values = as_f32(array.values<double>(), array.shape());
  // Before 0.12 the arrays of a normalisation are flat, and share one shape.
  const Value* stated = weights.find("shape");
  if (stated == nullptr) return values;
  Shape shape;
  for (const Value& extent : stated->list()) shape.push_back(extent.unsigned_integer());
  return values.reshaped(std::move(shape));
}

Layer read_json_layer(const Record& stored) {
  const Record& info = stored.at("info").record();
  const Record& weights = stored.at("weights").record();
  Layer layer;
  layer.type = info.at("layer_type").text();
  layer.output_shape = info.at("output_shape").text();
  layer.variant = variant_named(weights.at("type").text()).value_or(variants().size());
  if (layer.variant > empty_variant || !may_use_variant(layer.type, layer.variant))
    throw InvalidInput(
        expected_found("the weights of " + in_quotes(layer.type), value_text(weights.at("type"))));
  const WeightVariant& variant = variants()[layer.variant];
  for (const ArraySlot& slot : variant.slots) {
    layer.arrays.push_back({std::string(slot.name), is_usually_trainable(slot.name),
                            read_json_array(weights, variant, slot.name)});
  }
  return layer;
}

bool is_layer_of_0_8(const Layer& layer) {
  const bool has_weights_of_0_8 =
      !layer.arrays.empty() && layer.type != "GRU" && !layer.type.ends_with("Normalization");
  return has_weights_of_0_8 || layer.type == "Flatten" || layer.type.find("Pooling") != std::string::npos;
}

/// Only 0.12 writes arrays as ndarray's objects. Of the releases before it, only 0.8 answers differently from
/// the others, and only in an LSTM.
Release json_release(const Source& source, const std::vector<Layer>& layers, const LoadOptions& options) {
  const bool has_arrays =
      std::ranges::any_of(layers, [](const Layer& layer) { return !layer.arrays.empty(); });
  const bool has_objects = text_of(source.bytes()).find("\"dim\"") != std::string_view::npos;
  const Release newest{has_arrays && !has_objects ? 11 : 12};
  Release oldest{std::ranges::all_of(layers, is_layer_of_0_8) ? 8 : 9};
  if (has_objects) oldest = newest;
  if (const auto stated = rustyml::stated_release(source, options)) {
    if (stated->release < oldest || stated->release > newest) rustyml::refuse_stated_release(*stated, newest);
    return stated->release;
  }
  if (oldest == Release{8} && std::ranges::count(layers, "LSTM", &Layer::type) > 0) {
    throw StructureMismatch(
        "this network fits RustyML 0.8 and 0.9 to 0.11, whose LSTM layers answer differently; say "
        "which with " +
        rustyml::how_to_state("RELEASE"));
  }
  return newest;
}

Decoded decode_json_network(const Source& source, const LoadOptions& options) {
  const Record file = rustyml::read_serde_json(source);
  const Value* stored = file.find("layers");
  if (stored == nullptr || stored->type() != ValueType::list || stored->list().empty() || file.size() != 1)
    throw UnsupportedFormat("this is JSON, but not a model that RustyML saved");
  refuse_other_type(options.type);
  std::vector<Layer> layers;
  for (const Value& layer : stored->list()) {
    try {
      layers.push_back(read_json_layer(layer.record()));
    } catch (const Error& error) {
      throw CorruptFile(error.problem(),
                        {.field = join_path(fmt::format("layers[{}]", layers.size()), error.place().field)});
    }
  }
  const Release release = json_release(source, layers, options);
  return decode_old_layers(std::move(layers), release);
}

/// An architecture file starts with `layers` too, but has no `layer_type`.
Match match_json_network(const Source& source) {
  const bool describes_layers = text_of(source.head()).find("\"layer_type\"") != std::string_view::npos;
  return rustyml::first_json_key(source) == "layers" && describes_layers ? Match::likely : Match::no;
}

}  // namespace
}  // namespace rustyml_network

Format rustyml_json_network_format() {
  return {.name = "rustyml",
          .match = rustyml_network::match_json_network,
          .decode = rustyml_network::decode_json_network,
          .checks_stated_options_of = "RustyML",
          .holds_weights = true};
}

}  // namespace modelkeep
