#include "models/network/planning.h"

#include <fmt/format.h>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/layers/layer.h"
#include "models/network/weight_checks.h"

namespace modelkeep::network {
namespace {

std::size_t checked_input_size(const Shape& shape) {
  const std::size_t size = checked_product(shape).value_or(any_extent);
  if (size == 0 || size > max_sample_values || shape.size() > max_sample_axes) {
    throw InvalidInput(expected_found(fmt::format("samples of 1 to {} values on at most {} axes",
                                                  max_sample_values, max_sample_axes),
                                      shape_text(shape)),
                       {.field = "input_shape"});
  }
  return size;
}

class Planner {
 public:
  Planner(const Description& network, const Shape& input_shape)
      : network_(network),
        input_shape_(input_shape),
        builder_(check_weights(network), checked_input_size(input_shape)),
        uses_(network.layer_count) {}

  /// The network's outputs as one row. Empty if planning stopped at an unknown size.
  std::optional<Operand> run() {
    std::vector<Shape> shapes;
    for (const Node& node : network_.wiring.nodes) {
      if (!node.layer) shapes.push_back(node.input_shape.value_or(input_shape_));
    }
    if (shapes.size() == 1) shapes = {input_shape_};
    const std::vector<Operand> outputs =
        follow(network_.layers, network_.wiring, builder_.split_input(shapes));
    return outputs.empty() ? std::nullopt : std::optional(builder_.join(outputs));
  }

  PlannedNetwork finish(const Operand& output) && {
    return {std::move(builder_).finish(output), output.rows, std::move(uses_)};
  }
  LayerUses take_uses() && { return std::move(uses_); }

 private:
  /// Lowers the nodes in order. Returns their outputs, or none if planning stopped.
  std::vector<Operand> follow(const std::vector<LayerDescription>& layers, const Wiring& wiring,
                              const std::vector<Operand>& inputs) {
    std::vector<Operand> values;
    const auto values_of = [&](const std::vector<std::size_t>& nodes) {
      std::vector<Operand> chosen;
      for (const std::size_t node : nodes) chosen.push_back(values[node]);
      return chosen;
    };
    auto next_input = inputs.begin();
    for (const Node& node : wiring.nodes) {
      try {
        const std::optional<Operand> value =
            node.layer ? apply(layers[*node.layer], values_of(node.inputs)) : *next_input++;
        if (!value) return {};
        values.push_back(*value);
      } catch (const ShapeMismatch& error) {
        // A layer may be applied in several places, so the layer alone does not say where the shapes clash.
        if (!wiring.is_stated() || &wiring != &network_.wiring) throw;
        throw ShapeMismatch(fmt::format("{} (at {})", error.problem(), wiring.path_of(values.size())),
                            error.place());
      }
    }
    return values_of(wiring.outputs);
  }

  std::optional<Operand> apply(const LayerDescription& layer, const std::vector<Operand>& inputs) {
    // Custom layers that each apply their sublayer twice could otherwise double the work at every level.
    connections_ += inputs.size();
    if (connections_ > max_connections) {
      throw InvalidInput(
          fmt::format("the network passes the limit of {} connections between layers", max_connections),
          {.field = layer.path});
    }
    LayerUse use;
    for (const Operand& input : inputs) use.inputs.push_back(input.shape);
    std::optional<Operand> output =
        layer.is_custom() ? apply_custom(layer, inputs) : apply_built_in(layer, inputs, use);
    if (!output) return std::nullopt;
    use.output = output->shape;
    uses_[layer.number].push_back(std::move(use));
    return output;
  }

  std::optional<Operand> apply_built_in(const LayerDescription& layer, const std::vector<Operand>& inputs,
                                        LayerUse& use) {
    if (uses_[layer.number].empty()) {
      for (const Field& weight : layer.weights()) builder_.count_weights(weight.value.tensor().size());
    }
    Layer lowering(network_, layer, builder_, inputs);
    const Operand output = lowering.lower();
    use.weights = lowering.weight_shapes();
    return lowering.guessed_a_size() ? std::nullopt : std::optional(output);
  }

  std::optional<Operand> apply_custom(const LayerDescription& layer, const std::vector<Operand>& inputs) {
    auto input = inputs.begin();
    for (const Node& node : layer.wiring.nodes) {
      if (node.layer) continue;
      const Shape& found = (input++)->shape;
      if (node.input_shape.value_or(found) == found) continue;
      throw ShapeMismatch(
          expected_found("samples of shape " + shape_text(*node.input_shape) + ", as its nodes say",
                         shape_text(found)),
          {.field = layer.path});
    }
    const std::vector<Operand> outputs = follow(layer.sublayers, layer.wiring, inputs);
    return outputs.empty() ? std::nullopt : std::optional(outputs.front());
  }

  const Description& network_;
  const Shape& input_shape_;
  PlanBuilder builder_;
  LayerUses uses_;
  std::size_t connections_ = 0;
};

}  // namespace

PlannedNetwork plan_network(const Description& network, const Shape& input_shape) {
  if (network.layers.empty()) Fields(*network.fields).refuse("layers", "at least one layer");
  Planner planner(network, input_shape);
  network.for_each_layer([](const LayerDescription& layer) { require_all_weights(layer); });
  const Operand output = planner.run().value();
  return std::move(planner).finish(output);
}

LayerUses check_unfinished(const Description& network) {
  if (!network.input_shape) return LayerUses(network.layer_count);
  Planner planner(network, *network.input_shape);
  planner.run();
  return std::move(planner).take_uses();
}

}  // namespace modelkeep::network
