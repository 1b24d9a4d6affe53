#include "models/network/dialects/rustyml_notes.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/layers/settings.h"
#include "models/network/planning.h"

namespace modelkeep::network::rustyml_notes {
namespace {

// Nothing validates `origin`, so these two treat whatever has another form as absent.

const Value* member(const Value* record, std::string_view name) {
  return record != nullptr && record->type() == ValueType::record ? record->record().find(name) : nullptr;
}

std::span<const Value> items(const Value* list) {
  if (list == nullptr || list->type() != ValueType::list) return {};
  return list->list();
}

std::size_t extent_of(const Value& value) {
  if (value.type() == ValueType::unsigned_integer) return value.unsigned_integer();
  return value.type() == ValueType::integer && value.integer() >= 0 ? value.unsigned_integer() : any_extent;
}

/// Whether format 1 prints a whole shape for this type, which is also the shape of its input.
bool prints_its_input(std::string_view type) {
  return type.find("Dropout") != std::string_view::npos || type.ends_with("Normalization") ||
         type == "GaussianNoise" || type == "PReLU";
}

void compare_built_inputs(const LayerDescription& layer, const std::vector<Shape>& built,
                          const LayerUse& use) {
  // A Dense layer notes only its last axis, so a note of another rank proves nothing.
  if (built.empty() || built[0].size() != use.inputs[0].size() || shape_matches(use.inputs[0], built[0]))
    return;
  throw ShapeMismatch(
      expected_found("a layer built for samples of shape " + shape_text(use.inputs[0]), shape_text(built[0])),
      {.field = layer.path});
}

/// Returns whether it warned. RustyML itself never reads the printed texts, so a difference is no error.
bool warn_of_printed_output(const LayerDescription& layer, const Value* notes, const LayerUse& use) {
  std::optional<Shape> printed = printed_output(notes);
  if (!printed || printed->empty() || !(layer.type->accepts("stride") || layer.type->accepts("strides")))
    return false;
  // Some releases print a depthwise layer's channels wrongly.
  printed->back() = any_extent;
  if (shape_matches(use.output, *printed)) return false;
  warn(fmt::format(
      "{}: the architecture gives this {} an output of {}, but the file notes {}; check input_shape, strides "
      "and padding",
      layer.path, layer.type->name, shape_text(use.output), shape_text(*printed)));
  return true;
}

}  // namespace

const Value* of_layer(const Record& fields, std::size_t index) {
  const std::span<const Value> layers = items(member(fields.find("origin"), "layers"));
  return index < layers.size() ? &layers[index] : nullptr;
}

std::vector<Shape> built_inputs(const Value* notes) {
  std::vector<Shape> shapes;
  for (const Value& extents : items(member(notes, "build"))) {
    if (items(&extents).empty()) return {};
    Shape& shape = shapes.emplace_back();
    for (const Value& extent : items(&extents).subspan(1)) shape.push_back(extent_of(extent));
  }
  return shapes;
}

std::optional<Shape> printed_output(const Value* notes) {
  const Value* printed = member(notes, "output_shape");
  if (printed == nullptr || printed->type() != ValueType::text || !printed->text().starts_with('(')) {
    return std::nullopt;
  }
  const std::string& text = printed->text();
  Shape shape;
  for (std::size_t at = text.find(", "); at != std::string::npos; at = text.find(", ", at + 1)) {
    std::from_chars(text.data() + at + 2, text.data() + text.size(), shape.emplace_back(any_extent));
  }
  return shape;
}

std::optional<Shape> network_input(const Record& weights) {
  const std::span<const Value> layers = items(weights.find("layers"));
  if (layers.empty()) return std::nullopt;
  std::optional<Shape> shape;
  if (const std::vector<Shape> built = built_inputs(of_layer(weights, 0)); !built.empty()) {
    shape = built.front();
  } else if (prints_its_input(layers.front().record().at("type").text())) {
    shape = printed_output(of_layer(weights, 0));
  }
  const auto unusable = [](std::size_t extent) { return extent == 0 || extent > max_sample_values; };
  return shape && std::ranges::none_of(*shape, unusable) ? shape : std::nullopt;
}

void compare_with_architecture(const Description& network, const Model& weights) {
  // A network that already runs may be given another input shape on purpose.
  if (weights.kind() != "network_weights") return;
  const LayerUses uses = plan_network(network, network.input_shape.value()).uses;
  for (std::size_t index = 0; index < network.layers.size(); ++index) {
    const LayerDescription& layer = network.layers[index];
    const Value* notes = of_layer(*network.fields, index);
    for (const LayerUse& use : uses[layer.number]) {
      compare_built_inputs(layer, built_inputs(notes), use);
      if (warn_of_printed_output(layer, notes, use)) return;
    }
  }
}

}  // namespace modelkeep::network::rustyml_notes
