#include "models/reservoir/esn_state.h"

#include <fmt/format.h>

#include <string_view>
#include <utility>

#include "core/optional_field.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/run.h"

namespace modelkeep {

using reservoir::expect_values;
using reservoir::Stack;
using reservoir::TrainingData;
using reservoir::view_of;

Esn::State::State(const Model& model) : source(model), stack(model.fields()), rewards(model.fields()) {
  const Value* stored = optional_field(model.fields(), "readout");
  if (stored == nullptr) return;
  readout = {stored->record(), reservoir::readout_weights(model.fields())};
  if (trained() && readout.is_online()) readout.learner.emplace(readout.fields, readout.weights, true);
}

Inputs Esn::State::inputs() const {
  Inputs expected = source.inputs();
  if (stack.input_width() > 0) expected.width = stack.input_width();
  return expected;
}

Stack Esn::State::stack_for(std::size_t width) const {
  if (const auto known = source.inputs().width) expect_values(width, *known, "input");
  Stack copy = stack;
  if (trained()) {
    reservoir::lock_for_readout(copy, source.fields(), width);
  } else {
    copy.lock(width);
  }
  return copy;
}

void Esn::State::require_trained() const {
  if (trained()) return;
  if (readout.is_reward_modulated())
    throw InvalidInput("the reward-modulated readout has no weights yet; call act or prepare first");
  throw InvalidInput(readout.fields.empty()
                         ? reservoir::why_untrained(source.fields())
                         : "the readout is not trained yet; fit it, or prepare an RLS or LMS one");
}

void Esn::State::require_supervised() const {
  if (readout.fields.empty())
    throw InvalidInput("this network has no readout to train; give it one with set_readout");
  if (readout.is_reward_modulated()) {
    throw InvalidInput(
        "reward-modulated learning takes no targets; use act and reinforce, or change the readout with "
        "set_readout");
  }
}

void Esn::State::require_online() const {
  require_supervised();
  if (!readout.is_online()) {
    throw InvalidInput(
        "a Ridge readout learns only by fit; switch it to RLS with set_readout, which keeps its weights");
  }
}

void Esn::State::require_locked() const {
  if (!stack.locked())
    throw InvalidInput("the reservoirs have had no input yet; give them rows or call prepare");
}

void Esn::State::warn_if_outputs_are_no_inputs() const {
  const Value* reads = optional_field(source.fields(), "inputs");
  const Value* gives = optional_field(source.fields(), "targets");
  const Value* training = optional_field(source.fields(), "training");
  const Value* horizon = training == nullptr ? nullptr : optional_field(training->record(), "horizon");
  const std::string_view feeds = "generating feeds each output back as the next input, but this network";
  if (reads != nullptr && gives != nullptr && *reads != *gives) {
    warn(fmt::format("{} does not give the columns that it reads, in their order", feeds));
  } else if (horizon != nullptr && value_text(*horizon) != "1") {
    warn(fmt::format("{} was trained with a horizon of {}", feeds, value_text(*horizon)));
  }
}

Tensor Esn::State::predict(const Rows& rows, bool from_reset) {
  require_trained();
  const Tensor series = reservoir::as_series(rows, inputs());
  Stack running = stack_for(series.shape()[1]);
  if (from_reset) running.reset();
  Tensor outputs = reservoir::predict_rows(running, readout.weights, view_of(series));
  stack = std::move(running);
  if (from_reset) rewards.forget_averages();
  return outputs;
}

void Esn::State::fit(const TrainingData& data, std::size_t washout) {
  Stack running = stack;
  running.lock(data.series().front().inputs.columns);
  reservoir::Readout fresh = {readout.fields};
  reservoir::fit(running, fresh, data.series(), washout);
  adopt(std::move(running), std::move(fresh));
  rewards.forget_averages();
}

void Esn::State::learn_from_reward(FunctionRef<bool(Stack&, reservoir::Matrix&)> update) {
  Stack running = stack;
  reservoir::Matrix weights = readout.weights;
  if (!update(running, weights)) return;
  stack = std::move(running);
  readout.weights = std::move(weights);
  retrained = true;
}

void Esn::State::adopt(Stack running, reservoir::Readout learned) noexcept {
  stack = std::move(running);
  readout = std::move(learned);
  retrained = true;
}

}  // namespace modelkeep
