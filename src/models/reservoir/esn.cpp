#include "modelkeep/esn.h"

#include <fmt/format.h>

#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/build.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/esn_state.h"
#include "models/reservoir/run.h"
#include "models/reservoir/train.h"
#include "models/reservoir/training_data.h"
#include "models/rows.h"

// The public class Esn. It checks each call's arguments and hands the work to the rest of this folder:
// stack.h runs the reservoirs, train.h trains the readout from targets, and reward_learning.h learns from
// rewards.
//
// A call that throws must leave the network as it was. So a call that can fail half way works on copies of
// whatever it changes, and moves them into the State (esn_state.h) as its last step.
namespace modelkeep {

using reservoir::expect_values;
using reservoir::Series;
using reservoir::Stack;
using reservoir::TrainingData;
using reservoir::view_of;

Esn::Esn(const std::vector<Reservoir>& reservoirs, const Readout& readout, Connection connection,
         const WorkOptions& work) {
  const WorkScope scope(work);
  state_ = std::make_unique<State>(reservoir::new_network(reservoirs, readout, connection));
}

Esn::Esn(const Model& model) {
  if (model.kind() != "esn") throw StructureMismatch(expected_found("a model of kind esn", model.kind()));
  state_ = std::make_unique<State>(model);
}

Esn::Esn(const Esn& other) : state_(std::make_unique<State>(*other.state_)) {}
Esn::Esn(Esn&& other) noexcept = default;
Esn& Esn::operator=(const Esn& other) { return *this = Esn(other); }
Esn& Esn::operator=(Esn&& other) noexcept = default;
Esn::~Esn() = default;

Model Esn::model() const {
  Record fields = state_->source.fields();
  if (const reservoir::Readout& readout = state_->readout; !readout.fields.empty()) {
    Record stored = readout.fields;
    if (state_->trained()) stored.set("weights", reservoir::transposed_tensor(readout.weights.view()));
    if (readout.learner) readout.learner->store(stored);
    fields.set("readout", std::move(stored));
  }
  state_->stack.store(fields);
  state_->rewards.store(fields);
  if (state_->retrained) {
    // The probes hold answers of the old weights, so they would no longer verify.
    fields.erase("probes");
    const Value* names = optional_field(fields, "targets");
    if (names != nullptr && names->tensor().size() != output_width()) fields.erase("targets");
  }
  return {"esn", std::move(fields)};
}

std::size_t Esn::input_width() const noexcept { return state_->stack.input_width(); }
std::size_t Esn::output_width() const noexcept { return state_->readout.weights.rows(); }

void Esn::reset() noexcept {
  state_->stack.reset();
  state_->rewards.forget_averages();
}

Tensor Esn::predict(const Rows& inputs, const WorkOptions& work) {
  const WorkScope scope(work);
  return state_->predict(inputs, true);
}

Tensor Esn::predict_online(const Rows& inputs, const WorkOptions& work) {
  const WorkScope scope(work);
  return state_->predict(inputs, false);
}

Tensor Esn::transform_online(const Rows& inputs, const WorkOptions& work) {
  const WorkScope scope(work);
  const Tensor series = reservoir::as_series(inputs, state_->inputs());
  Stack running = state_->stack_for(series.shape()[1]);
  Tensor features = reservoir::feature_rows(running, view_of(series));
  state_->stack = std::move(running);
  return features;
}

Tensor Esn::predict_generative(const Rows& prime, std::size_t steps, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_trained();
  Inputs expected = state_->inputs();
  if (!expected.width) expected.width = output_width();
  const Tensor series = reservoir::as_series(prime, expected);
  Stack running = state_->stack_for(series.shape()[1]);
  reservoir::run_rows(running, view_of(series), [](std::size_t /*row*/) {});
  Tensor outputs = reservoir::generate_rows(running, state_->readout.weights, steps);
  if (steps > 1) state_->warn_if_outputs_are_no_inputs();
  state_->stack = std::move(running);
  return outputs;
}

void Esn::fit(const Rows& inputs, const TensorView& targets, std::size_t washout, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_supervised();
  TrainingData data;
  data.add(inputs, state_->inputs(), targets, washout);
  state_->fit(data, washout);
}

void Esn::fit_sequences(const std::vector<Sequence>& sequences, std::size_t washout,
                        const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_supervised();
  if (sequences.empty()) throw InvalidInput("there are no sequences to train on");
  TrainingData data;
  for (const Sequence& sequence : sequences) {
    try {
      data.add(sequence.inputs, state_->inputs(), sequence.targets, washout);
    } catch (Error& error) {
      nest_field(error, fmt::format("sequences[{}]", data.series().size()));
      throw;
    }
  }
  state_->fit(data, washout);
}

void Esn::partial_fit(const Rows& inputs, const TensorView& targets, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_online();
  TrainingData data;
  data.add(inputs, state_->inputs(), targets, 0);
  const Series& series = data.series().front();
  if (state_->trained()) expect_values(series.targets.columns, output_width(), "target column");
  Stack running = state_->stack_for(series.inputs.columns);
  if (auto& learner = state_->readout.learner; learner && series.inputs.rows == 1) {
    // `learn` changes nothing if it throws, so a single row needs no copy of the readout and its large P.
    running.advance(reservoir::row_of(series.inputs, 0), reservoir::Threads{});
    learner->learn(state_->readout.weights, running.features(), reservoir::row_of(series.targets, 0));
    state_->adopt(std::move(running), std::move(state_->readout));
    return;
  }
  reservoir::Readout learning = state_->readout;
  if (!state_->trained()) learning.start(running, series.targets.columns);
  reservoir::partial_fit(running, learning, series);
  state_->adopt(std::move(running), std::move(learning));
}

void Esn::set_readout(const Readout& readout) {
  reservoir::Readout changed = {reservoir::new_readout(readout), state_->readout.weights};
  if (changed.fields.empty() && !state_->readout.fields.empty())
    throw InvalidInput("a readout cannot be removed; transform_online gives the features that reach it");
  if (state_->trained()) {
    if (changed.is_reward_modulated())
      expect_values(changed.fields.at("n_outputs").unsigned_integer(), output_width(), "output");
    if (const Value& bias = state_->readout.fields.at("include_bias");
        bias != changed.fields.at("include_bias")) {
      throw InvalidInput(fmt::format("it must stay {}, to keep the trained weights", bias.boolean()),
                         {.field = "readout.include_bias"});
    }
    if (changed.is_online()) changed.learner.emplace(changed.fields, changed.weights, false);
  }
  state_->rewards.replace_readout(changed);
  state_->stack.require_finite_features(changed.is_reward_modulated());
  state_->readout = std::move(changed);
}

void Esn::prepare(std::size_t input_width, std::size_t output_width) {
  if (state_->trained()) {
    expect_values(output_width, this->output_width(), "output");
    state_->stack = state_->stack_for(input_width);
    return;
  }
  reservoir::Readout started = {state_->readout.fields};
  if (!started.is_reward_modulated()) state_->require_online();
  if (output_width == 0) throw ShapeMismatch("expected at least one output, found 0");
  Stack running = state_->stack_for(input_width);
  if (started.is_reward_modulated()) {
    expect_values(output_width, started.fields.at("n_outputs").unsigned_integer(), "output");
    state_->rewards.start_readout(running, started);
  } else {
    started.start(running, output_width);
  }
  state_->adopt(std::move(running), std::move(started));
}

void Esn::step(std::span<const double> input, std::span<double> output) {
  State& state = *state_;
  state.require_trained();
  state.require_locked();
  expect_values(input.size(), input_width(), "input");
  expect_values(output.size(), output_width(), "output");
  state.stack.advance(input, reservoir::Threads{});
  reservoir::read_out(state.readout.weights, state.stack.features(), output);
}

void Esn::learn(std::span<const double> target) {
  State& state = *state_;
  if (!state.readout.learner) {
    state.require_online();
    state.require_trained();
  }
  state.require_locked();
  expect_values(target.size(), output_width(), "target");
  state.readout.learner.value().learn(state.readout.weights, state.stack.features(), target);
  state.retrained = true;
}

Tensor Esn::act(const Rows& inputs, bool explore, const WorkOptions& work) {
  const WorkScope scope(work);
  State& state = *state_;
  if (!state.readout.fields.empty() && !state.readout.is_reward_modulated()) state.require_trained();
  const Tensor series = reservoir::as_series(inputs, state.inputs());
  require_finite(series);
  Stack running = state.stack_for(series.shape()[1]);
  // Acting changes a readout only by giving a new one its first weights, so a trained one needs no copy.
  reservoir::Readout untrained = {state.readout.fields};
  Tensor outputs =
      state.rewards.act(running, state.trained() ? state.readout : untrained, view_of(series), explore);
  state.stack = std::move(running);
  if (!state.trained()) state.readout = std::move(untrained);
  return outputs;
}

void Esn::reinforce(double reward, std::int32_t key, std::optional<double> baseline,
                    const WorkOptions& work) {
  const WorkScope scope(work);
  state_->learn_from_reward([&](Stack& stack, reservoir::Matrix& weights) {
    return state_->rewards.reinforce(stack, weights, reward, key, baseline);
  });
}

void Esn::modulate(double modulator, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->learn_from_reward([&](Stack& stack, reservoir::Matrix& weights) {
    return state_->rewards.modulate(stack, weights, modulator);
  });
}

void Esn::clear_eligibility() { state_->rewards.clear_eligibility(); }

}  // namespace modelkeep
