// Sketches of neural networks and of echo state networks.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "models/network/planning.h"
#include "models/sketch/sketchers.h"

namespace modelkeep::sketch {
namespace {

using network::LayerDescription;

double size_as_double(const Shape& shape) {
  double size = 1;
  for (const std::size_t extent : shape) size *= static_cast<double>(extent);
  return size;
}

std::size_t weight_count(const LayerDescription& layer) {
  std::size_t count = 0;
  for (const Field& weight : layer.weights()) count += weight.value.tensor().size();
  return count;
}

/// Draws a box for each use of a layer. It follows the wiring in the order in which the planner did, so that
/// each layer's uses come up in turn. A layer that is made of sublayers is drawn as those.
class LayerDiagram {
 public:
  explicit LayerDiagram(const Record& fields)
      : network_(network::describe(fields)),
        uses_(network::plan_network(network_, network_.input_shape.value()).uses),
        drawn_(uses_.size()) {}

  Diagram draw() && {
    std::vector<std::size_t> inputs;
    for (const network::Node& node : network_.wiring.nodes) {
      if (node.layer || diagram_.boxes.size() == Diagram::max_boxes) continue;
      const bool is_only = network_.wiring.input_count() == 1;
      inputs.push_back(
          diagram_.add({Diagram::Role::input, is_only ? "input" : fmt::format("input {}", inputs.size()),
                        shape_text(node.input_shape.value_or(network_.input_shape.value()))}));
    }
    std::vector<std::size_t> outputs = follow(network_.layers, network_.wiring, inputs);
    if (outputs.empty()) {
      diagram_.add({Diagram::Role::omission,
                    "the rest is not drawn",
                    counted(network_.layer_count, "layer") + " in all",
                    {diagram_.boxes.size() - 1}});
    } else {
      diagram_.add({.role = Diagram::Role::answer, .title = "output", .from = std::move(outputs)});
    }
    return std::move(diagram_);
  }

 private:
  /// Returns the boxes of the wiring's outputs, or none if the diagram is full.
  std::vector<std::size_t> follow(const std::vector<LayerDescription>& layers, const network::Wiring& wiring,
                                  const std::vector<std::size_t>& inputs) {
    std::vector<std::size_t> box_of;
    const auto boxes_of = [&](const std::vector<std::size_t>& nodes) {
      std::vector<std::size_t> boxes;
      for (const std::size_t node : nodes) boxes.push_back(box_of[node]);
      return boxes;
    };
    auto next_input = inputs.begin();
    for (const network::Node& node : wiring.nodes) {
      if (diagram_.boxes.size() >= Diagram::max_boxes) return {};
      if (!node.layer) {
        box_of.push_back(*next_input++);
      } else if (const LayerDescription& layer = layers[*node.layer]; !layer.is_custom()) {
        box_of.push_back(add_layer(layer, boxes_of(node.inputs)));
      } else {
        const std::vector<std::size_t> last = follow(layer.sublayers, layer.wiring, boxes_of(node.inputs));
        if (last.empty()) return {};
        box_of.push_back(last.front());
      }
    }
    return boxes_of(wiring.outputs);
  }

  std::size_t add_layer(const LayerDescription& layer, std::vector<std::size_t> from) {
    const std::vector<network::LayerUse>& uses = uses_[layer.number];
    std::string title = layer.type->name;
    if (const FieldValue activation = layer["activation"]; activation.is(ValueType::text))
      title += ", " + activation.get()->text();
    std::string detail = shape_text(uses.at(drawn_[layer.number]++).output);
    if (const std::size_t count = weight_count(layer); count > 0)
      detail += ", " + counted(count, uses.size() > 1 ? "shared weight" : "weight");
    return diagram_.add({Diagram::Role::step, std::move(title), std::move(detail), std::move(from)});
  }

  network::Description network_;
  network::LayerUses uses_;
  /// How many uses of each layer have been drawn.
  std::vector<std::size_t> drawn_;
  Diagram diagram_;
};

void layered(const Record& fields, Sketch& sketch) {
  const network::Description layers = network::describe(fields);
  const Shape& sample = layers.input_shape.value();
  const network::LayerUses uses = network::plan_network(layers, sample).uses;
  std::size_t weights = 0;
  layers.for_each_layer([&](const LayerDescription& layer) {
    const std::size_t own = weight_count(layer);
    weights += own;
    for (const network::LayerUse& use : uses[layer.number]) {
      // The weights of a layer that has more than a row's axis may be applied at every position.
      const Shape& input = use.inputs.front();
      const bool has_positions = input.size() > 1 || use.output.size() > 1;
      sketch.row_cost += (size_as_double(input) + static_cast<double>(own)) *
                         (has_positions ? size_as_double(input) + size_as_double(use.output) : 1);
    }
  });
  sketch.detail = fmt::format("{}, {}", counted(layers.layers.size(), "layer"), counted(weights, "weight"));
  if (sample.size() > 1) sketch.detail += ", samples of shape " + shape_text(sample);
  sketch.overlooks_gaps = !is_set(fields, "requires_finite");
  sketch.figures = [&fields] {
    return Figures{.diagram_title = "Layers", .diagram = LayerDiagram(fields).draw()};
  };
}

void bare_weights(const Record& fields, Sketch& sketch) {
  const List& layers = fields.at("layers").list();
  sketch.detail = layers.empty() ? "no layers" : first_few(layers.size(), 5, [&](std::size_t i) {
    return clipped(layers[i].record().at("type").text(), 40);
  });
}

std::string spaced(std::string name) {
  std::ranges::replace(name, '_', ' ');
  return name;
}

void echo_state(const Record& fields, Sketch& sketch) {
  Sketch reservoirs{.is_side_by_side = text_or(fields, "connection", "") == "parallel",
                    .inputs = sketch.inputs};
  double neurons = 0;
  for (const Value& entry : fields.at("reservoirs").list()) {
    const Value* size = optional_field(entry.record(), "n_neurons");
    const Value* lags = optional_field(entry.record(), "num_lags");
    neurons += size != nullptr ? size->number() : 0;
    reservoirs.parts.push_back(
        {.title = size != nullptr ? spaced(entry.record().at("type").text()) + " reservoir" : "NVAR",
         .detail = size != nullptr ? counted(static_cast<std::size_t>(size->number()), "neuron")
                                   : counted(static_cast<std::size_t>(lags->number()), "lag")});
  }
  sketch.overlooks_gaps = true;
  sketch.detail = counted(reservoirs.parts.size(), "reservoir");
  if (neurons > 0) sketch.detail += ", " + counted(static_cast<std::size_t>(neurons), "neuron");
  if (!reservoirs.parts.empty()) sketch.parts.push_back(std::move(reservoirs));
  const Value* readout = optional_field(fields, "readout");
  if (readout == nullptr || optional_field(readout->record(), "weights") == nullptr)
    sketch.detail += ", not trained";
  if (readout != nullptr)
    sketch.parts.push_back({.title = spaced(readout->record().at("type").text()) + " readout"});
}

}  // namespace

std::vector<Sketcher> network_sketchers() {
  return {{"network", "neural network", layered},
          {"graph", "neural network graph", layered},
          {"network_weights", "a network's weights without its architecture", bare_weights, true},
          {"esn", "echo state network", echo_state}};
}

}  // namespace modelkeep::sketch
