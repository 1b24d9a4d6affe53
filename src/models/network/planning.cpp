#include "models/network/planning.h"

#include <fmt/core.h>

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
  /// With `unfinished`, layers may lack weights.
  Planner(const Description& network, const Shape& input_shape, bool unfinished)
      : network_(network),
        input_shape_(input_shape),
        unfinished_(unfinished),
        builder_(check_weights(network), checked_input_size(input_shape)),
        uses_(network.layer_count) {}

  /// The network's output. Empty if planning stopped at an unknown size.
  std::optional<Operand> run() {
    std::optional<Operand> current = Operand{input_row, input_shape_};
    for (const LayerDescription& layer : network_.layers) {
      current = apply(layer, {*current});
      if (!current) break;
    }
    return current;
  }

  PlannedNetwork finish(const Operand& output) && {
    return {std::move(builder_).finish(output), output.rows, std::move(uses_)};
  }
  LayerUses take_uses() && { return std::move(uses_); }

 private:
  std::optional<Operand> apply(const LayerDescription& layer, const std::vector<Operand>& inputs) {
    std::vector<LayerUse>& uses = uses_[layer.number];
    if (uses.empty()) {
      if (!unfinished_ || layer.record->contains("weights")) require_all_weights(layer);
      for (const Field& weight : layer.weights()) builder_.count_weights(weight.value.tensor().size());
    }
    Layer lowering(network_, layer, builder_, inputs);
    const Operand output = lowering.lower();
    if (lowering.guessed_a_size()) return std::nullopt;
    LayerUse& use = uses.emplace_back(LayerUse{{}, output.shape, lowering.weight_shapes()});
    for (const Operand& input : inputs) use.inputs.push_back(input.shape);
    return output;
  }

  const Description& network_;
  const Shape& input_shape_;
  bool unfinished_;
  PlanBuilder builder_;
  LayerUses uses_;
};

}  // namespace

PlannedNetwork plan_network(const Description& network, const Shape& input_shape) {
  if (network.layers.empty()) Fields(*network.fields).refuse("layers", "at least one layer");
  Planner planner(network, input_shape, false);
  const Operand output = planner.run().value();
  return std::move(planner).finish(output);
}

LayerUses check_unfinished(const Description& network) {
  if (!network.input_shape) return LayerUses(network.layer_count);
  Planner planner(network, *network.input_shape, true);
  planner.run();
  return std::move(planner).take_uses();
}

}  // namespace modelkeep::network
