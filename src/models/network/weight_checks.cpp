#include "models/network/weight_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/dialects/dialect.h"
#include "models/network/layers/settings.h"

namespace modelkeep::network {
namespace {

/// Where a dialect's files only number their tensors, the number helps the user to find the tensor.
ErrorPlace place_of_weight(const Description& network, const LayerDescription& layer, std::string_view name) {
  bool numbered = network.dialect->weights_kind == "tensors";
  auto position = static_cast<std::size_t>(std::ranges::find(layer.weights(), name, &Field::name) -
                                           layer.weights().begin());
  network.for_each_layer([&](const LayerDescription& other) {
    if (other.number >= layer.number) return;
    position += other.weights().size();
    if (other.weights().size() < other.type->weight_names(*other.record).size()) numbered = false;
  });
  const std::string path = layer[name].path();
  return {.field = numbered ? fmt::format("{} (tensor {})", path, position) : path};
}

/// Whether a weight that the layer's settings remove holds nothing but its neutral value.
bool is_placeholder(const LayerDescription& layer, const Field& field) {
  const auto weight = std::ranges::find(layer.type->weights, field.name, &WeightName::name);
  if (weight == layer.type->weights.end() || weight->toggle.empty() || layer[weight->toggle].flag(true))
    return false;
  return std::ranges::all_of(field.value.tensor().to_doubles(),
                             [&](double value) { return value == weight->neutral; });
}

std::string weights_text(const std::vector<std::string>& names) {
  return names.empty() ? "no tensors"
                       : fmt::format("{} ({})", counted(names.size(), "tensor"), listing(names, "and"));
}

}  // namespace

DType check_weights(const Description& network) {
  std::optional<DType> dtype;
  network.for_each_layer([&](const LayerDescription& layer) {
    for (const auto& [name, value] : layer.weights()) {
      const DType found = value.type() == ValueType::tensor ? value.tensor().dtype() : DType::text;
      if (!dtype && (found == DType::f32 || found == DType::f64)) dtype = found;
      if (found == dtype) continue;
      throw StructureMismatch(
          expected_found("a tensor of f32 or f64, the same for every weight", value_text(value)),
          place_of_weight(network, layer, name));
    }
  });
  return dtype.value_or(network.dialect->default_dtype);
}

void require_all_weights(const LayerDescription& layer) {
  const std::vector<std::string> expected = layer.type->weight_names(*layer.record);
  std::vector<std::string> found;
  for (const Field& field : layer.weights()) {
    if (!is_placeholder(layer, field)) found.push_back(field.name);
  }
  if (!std::ranges::is_permutation(found, expected)) {
    throw StructureMismatch(
        expected_found(weights_text(expected) + " for " + layer.type->name, weights_text(found)),
        {.field = layer.path});
  }
}

void check_weight_shape(const Description& network, const LayerDescription& layer, std::string_view name,
                        const Shape& expected) {
  const Tensor& tensor = *layer.find_weight(name);
  if (!shape_matches(tensor.shape(), expected) || tensor.size() == 0) {
    throw ShapeMismatch(expected_found("shape " + shape_text(expected), shape_text(tensor.shape())),
                        place_of_weight(network, layer, name));
  }
  if (std::ranges::any_of(tensor.shape(), [](std::size_t extent) { return extent > max_sample_values; })) {
    throw InvalidInput(fmt::format("an extent passes the limit of {}", max_sample_values),
                       place_of_weight(network, layer, name));
  }
}

}  // namespace modelkeep::network
