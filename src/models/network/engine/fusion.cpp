#include "models/network/engine/fusion.h"

#include <utility>

namespace modelkeep::network {

Plan fuse_activations(Plan plan) {
  std::vector<std::size_t> readers(plan.steps.size() + 1);
  for (const PlanStep& step : plan.steps) {
    for (const ValueId input : step.inputs) ++readers[input];
  }
  std::vector<PlanStep> kept;
  // For each value of the old plan, its id in the new one.
  std::vector<ValueId> new_ids{input_row};
  for (PlanStep& step : plan.steps) {
    const bool only_reader = readers[step.inputs.front()] == 1;
    for (ValueId& input : step.inputs) input = new_ids[input];
    const ValueId source = step.inputs.front();
    if (std::holds_alternative<Copy>(step.op) && only_reader && source != input_row &&
        kept[source - 1].activation.is_identity()) {
      kept[source - 1].activation = step.activation;
      new_ids.push_back(source);
    } else {
      kept.push_back(std::move(step));
      new_ids.push_back(kept.size());
    }
  }
  plan.steps = std::move(kept);
  return plan;
}

}  // namespace modelkeep::network
