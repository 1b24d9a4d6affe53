#include "models/network/dialects/rustyml_notes.h"

#include <fmt/format.h>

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

std::size_t extent_of(const Value& value) {
  if (value.type() == ValueType::unsigned_integer) return value.unsigned_integer();
  return value.type() == ValueType::integer && value.integer() >= 0 ? value.unsigned_integer() : any_extent;
}

/// Whether format 1 prints a whole shape for this type, which is also the shape of its input.
bool prints_its_input(std::string_view type) {
  return type.find("Dropout") != std::string_view::npos || type.ends_with("Normalization") ||
         type == "GaussianNoise" || type == "PReLU";
}

std::string shapes_listing(const std::vector<Shape>& shapes) {
  std::vector<std::string> texts;
  for (const Shape& shape : shapes) texts.push_back(shape_text(shape));
  return listing(texts, "and");
}

void compare_built_inputs(const Description& network, const LayerDescription& layer, const Value* notes,
                          const LayerUse& use) {
  if (was_built_for(layer, notes, use.inputs)) return;
  const std::vector<Shape> built = built_inputs(notes);
  if (built.size() != use.inputs.size()) {
    throw StructureMismatch(
        fmt::format("the architecture gives this layer {}, but it was built for {}; check `nodes`",
                    counted(use.inputs.size(), "input"), built.size()),
        {.field = layer.path});
  }
  // A chain may be given samples of another rank on purpose, such as images that its first layer flattens.
  if (!network.wiring.is_stated() && built.size() == 1 && built[0].size() != use.inputs[0].size()) return;
  throw ShapeMismatch(expected_found("a layer built for samples of shape " + shapes_listing(use.inputs),
                                     shapes_listing(built)),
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

/// Returns whether it warned, after which later layers would only repeat the same difference.
bool compare_layer(const Description& network, const LayerUses& uses, const LayerDescription& layer,
                   const Value* notes) {
  if (!layer.is_applied && !built_inputs(notes).empty())
    throw StructureMismatch("the file shows that this layer was in use, but no node applies it",
                            {.field = layer.path});
  for (const LayerUse& use : uses[layer.number]) {
    compare_built_inputs(network, layer, notes, use);
    if (warn_of_printed_output(layer, notes, use)) return true;
  }
  return std::ranges::any_of(layer.sublayers, [&](const LayerDescription& sublayer) {
    return compare_layer(network, uses, sublayer, sublayer_notes(notes, sublayer.key));
  });
}

}  // namespace

std::vector<Shape> built_inputs(const Value* notes) {
  std::vector<Shape> shapes;
  for (const Value& extents : items_of(member(notes, "build"))) {
    if (items_of(&extents).empty()) return {};
    Shape& shape = shapes.emplace_back();
    for (const Value& extent : items_of(&extents).subspan(1)) shape.push_back(extent_of(extent));
  }
  return shapes;
}

bool was_built_for(const LayerDescription& layer, const Value* notes, const std::vector<Shape>& inputs) {
  const std::vector<Shape> built = built_inputs(notes);
  if (built.empty()) return true;
  // A Dense layer notes only its last axis, whatever the rank of its input.
  if (layer.type->name == "Dense" && built.size() == 1 && built[0].size() == 1)
    return shape_matches(std::span(inputs[0]).last(1), built[0]);
  return std::ranges::equal(
      inputs, built, [](const Shape& input, const Shape& noted) { return shape_matches(input, noted); });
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
  const std::span<const Value> layers = items_of(weights.find("layers"));
  if (layers.empty()) return std::nullopt;
  std::optional<Shape> shape;
  if (const std::vector<Shape> built = built_inputs(layer_notes(weights, 0)); !built.empty()) {
    shape = built.front();
  } else if (prints_its_input(layers.front().record().at("type").text())) {
    shape = printed_output(layer_notes(weights, 0));
  }
  const auto unusable = [](std::size_t extent) { return extent == 0 || extent > max_sample_values; };
  return shape && std::ranges::none_of(*shape, unusable) ? shape : std::nullopt;
}

void compare_with_architecture(const Description& network, const Model& weights) {
  // A network that already runs may be given another input shape on purpose.
  if (weights.kind() != "network_weights") return;
  const LayerUses uses = plan_network(network, network.input_shape.value()).uses;
  for (std::size_t index = 0; index < network.layers.size(); ++index) {
    if (compare_layer(network, uses, network.layers[index], layer_notes(*network.fields, index))) return;
  }
}

}  // namespace modelkeep::network::rustyml_notes
