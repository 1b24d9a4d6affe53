#include "models/reservoir/reward_learning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/optional_field.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/limits.h"
#include "models/reservoir/run.h"

namespace modelkeep::reservoir {
namespace {

bool learns_from_rewards(const Record& part) { return optional_field(part, "rule") != nullptr; }

void require_finite_argument(const char* name, double value) {
  if (!std::isfinite(value))
    throw InvalidInput(expected_found("a finite number", value_text(value)), {.field = name});
}

void require_finite_update(std::span<const double> weights) {
  if (!all_finite(weights)) throw InvalidInput("this update would make the weights infinite");
}

/// Sets a new readout's weights to zero, and sizes its eligibility to match.
void start_at_zero(const Stack& stack, Readout& readout, Exploration& exploration) {
  const std::size_t inputs = readout.columns_for(stack);
  const std::size_t outputs = readout.fields.at("n_outputs").unsigned_integer();
  if (outputs > max_new_weights / inputs) {
    throw InvalidInput(fmt::format("with {}, the new readout would have more than {} weights",
                                   counted(stack.feature_count(), "feature"), max_new_weights),
                       {.field = "readout.n_outputs"});
  }
  readout.start(stack, outputs);
  exploration.start(inputs, outputs);
}

/// For each neuron, whether the optional list `name` includes it. An absent list includes all.
std::vector<bool> listed_neurons(const Record& layer, std::string_view name) {
  const Value* list = optional_field(layer, name);
  std::vector<bool> listed(layer.at("n_neurons").unsigned_integer(), list == nullptr);
  if (list == nullptr) return listed;
  for (const std::int32_t neuron : list->tensor().values<std::int32_t>())
    listed[static_cast<std::size_t>(neuron)] = true;
  return listed;
}

/// Returns a reservoir's recurrent weights with `changes` added. Learning never creates a connection, and
/// changes only those between the neurons that are listed as plastic.
Tensor changed_connections(const Record& layer, const Matrix& changes) {
  const Record& weights = layer.at("weights").record();
  const auto offsets = weights.at("offsets").tensor().values<std::int32_t>();
  const auto sources = weights.at("sources").tensor().values<std::int32_t>();
  std::vector<double> values = weights.at("values").tensor().to_doubles();
  const std::vector<bool> plastic_sources = listed_neurons(layer, "plastic_presynaptic");
  const std::vector<bool> plastic_targets = listed_neurons(layer, "plastic_postsynaptic");
  for (std::size_t target = 0; target < changes.rows(); ++target) {
    if (!plastic_targets[target]) continue;
    const auto end = static_cast<std::size_t>(offsets[target + 1]);
    for (auto entry = static_cast<std::size_t>(offsets[target]); entry < end; ++entry) {
      const auto source = static_cast<std::size_t>(sources[entry]);
      if (plastic_sources[source]) values[entry] += changes.row(target)[source];
    }
  }
  require_finite_update(values);
  return Tensor(std::move(values));
}

/// Computes one output row from the current features. With no readout, the features are the output.
void output_row(const Stack& stack, const Readout& readout, Exploration* exploration,
                std::span<double> output) {
  if (readout.fields.empty()) {
    std::copy_n(stack.features(), output.size(), output.begin());
  } else {
    read_out(readout.weights, stack.features(), output);
  }
  if (exploration != nullptr)
    std::ranges::transform(output, exploration->draw_noise(), output.begin(), std::plus());
  if (!all_finite(output)) throw InvalidInput("the output would not be finite");
  if (exploration != nullptr) exploration->record({stack.features(), readout.weights.columns()}, output);
}

}  // namespace

RewardLearning::RewardLearning(const Record& network) {
  const List& layers = network.at("reservoirs").list();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (learns_from_rewards(layers[i].record())) parts_.push_back({i, RewardLearner(layers[i].record())});
  }
  const Value* readout = optional_field(network, "readout");
  if (readout != nullptr && learns_from_rewards(readout->record()))
    parts_.push_back({std::nullopt, RewardLearner(readout->record())});
}

void RewardLearning::replace_readout(const Readout& readout) {
  std::optional<RewardLearner> learner;
  if (learns_from_rewards(readout.fields)) {
    learner.emplace(readout.fields);
    if (readout.weights.rows() > 0)
      learner->exploration.start(readout.weights.columns(), readout.weights.rows());
  }
  if (includes_readout()) parts_.pop_back();
  if (learner) parts_.push_back({std::nullopt, std::move(*learner)});
}

void RewardLearning::start_readout(const Stack& stack, Readout& readout) {
  start_at_zero(stack, readout, parts_.back().learner.exploration);
}

Tensor RewardLearning::act(Stack& stack, Readout& readout, const MatrixView& inputs, bool explore) {
  // Only the explorations change, so only they are copied. The baselines may be long.
  std::vector<Exploration> explorations;
  if (explore || (includes_readout() && readout.weights.rows() == 0)) {
    for (const Part& part : parts_) explorations.push_back(part.learner.exploration);
  }
  if (includes_readout() && readout.weights.rows() == 0) start_at_zero(stack, readout, explorations.back());

  std::vector<Exploration*> of_reservoirs(stack.size());
  Exploration* of_readout = nullptr;
  for (std::size_t i = 0; explore && i < parts_.size(); ++i) {
    const std::optional<std::size_t> reservoir = parts_[i].reservoir;
    (reservoir ? of_reservoirs[*reservoir] : of_readout) = &explorations[i];
  }

  const std::size_t width = readout.fields.empty() ? stack.feature_count() : readout.weights.rows();
  TensorBuffer<double> outputs({inputs.rows, width});
  const Threads threads{thread_count()};
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    report_progress(row, inputs.rows);
    stack.advance(row_of(inputs, row), threads, of_reservoirs);
    output_row(stack, readout, of_readout, outputs.values().subspan(row * width, width));
  }
  for (std::size_t i = 0; i < explorations.size(); ++i)
    parts_[i].learner.exploration = std::move(explorations[i]);
  return std::move(outputs).finish();
}

bool RewardLearning::reinforce(Stack& stack, Matrix& readout_weights, double reward, std::int32_t key,
                               std::optional<double> baseline) {
  require_finite_argument("reward", reward);
  if (baseline) require_finite_argument("baseline", *baseline);
  const bool changed = update(stack, readout_weights, [&](const RewardLearner& learner) {
    const RewardRule& rule = learner.exploration.rule();
    const double expected = baseline ? *baseline : learner.baselines.expected(rule, key, reward);
    if (rule.modulator == RewardRule::Modulator::heaviside) return reward > expected ? 1.0 : 0.0;
    return reward - expected;
  });
  if (baseline) return changed;
  for (Part& part : parts_) part.learner.baselines.add(part.learner.exploration.rule(), key, reward);
  return changed;
}

bool RewardLearning::modulate(Stack& stack, Matrix& readout_weights, double modulator) {
  require_finite_argument("modulator", modulator);
  return update(stack, readout_weights, [&](const RewardLearner& /*learner*/) { return modulator; });
}

bool RewardLearning::update(Stack& stack, Matrix& readout_weights,
                            FunctionRef<double(const RewardLearner&)> modulator_of) {
  require_parts();
  bool changed = false;
  for (const Part& part : parts_) {
    if (!part.learner.exploration.has_eligibility())
      throw InvalidInput("there is nothing to learn from: call act, exploring, before each reward");
    const double modulator = modulator_of(part.learner);
    if (modulator == 0) continue;
    const Matrix changes = part.learner.exploration.weight_changes(modulator);
    if (const auto index = part.reservoir) {
      stack.set_connections(*index, changed_connections(stack.layer_fields(*index), changes));
    } else {
      const std::span<double> weights = readout_weights.values();
      std::ranges::transform(weights, changes.values(), weights.begin(), std::plus());
      require_finite_update(weights);
    }
    changed = true;
  }
  for (Part& part : parts_) part.learner.exploration.finish_update();
  return changed;
}

void RewardLearning::require_parts() const {
  if (parts_.empty()) {
    throw InvalidInput(
        "no part of this network learns from rewards; that takes a RewardReservoir or a RewardReadout");
  }
}

void RewardLearning::clear_eligibility() {
  require_parts();
  for (Part& part : parts_) part.learner.exploration.clear_eligibility();
}

void RewardLearning::forget_averages() noexcept {
  for (Part& part : parts_) part.learner.exploration.forget_average();
}

void RewardLearning::store(Record& network) const {
  if (parts_.empty()) return;
  List layers = network.at("reservoirs").list();
  for (const Part& part : parts_) {
    const auto updated = [&](Record stored) { return stored.set("learning", part.learner.fields()); };
    if (const auto index = part.reservoir) {
      layers[*index] = updated(layers[*index].record());
    } else {
      network.set("readout", updated(network.at("readout").record()));
    }
  }
  network.set("reservoirs", std::move(layers));
}

}  // namespace modelkeep::reservoir
