#include "models/reservoir/validate.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "models/reservoir/choices.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t max_polynomial_order = 32;

/// Reads a matrix that has at least one row and one column.
const Tensor& matrix(Fields& fields, std::string_view name, std::size_t rows, std::size_t columns) {
  const Tensor& tensor = fields.tensor(name, DType::f64, {rows, columns});
  if (tensor.size() == 0) fields.refuse(name, "at least one row and one column");
  return tensor;
}

void validate_connections(Fields& weights, std::size_t neurons) {
  const auto offsets = weights.tensor("offsets", DType::i32, {neurons + 1}).values<std::int32_t>();
  const auto sources = weights.tensor("sources", DType::i32, {any_extent}).values<std::int32_t>();
  weights.tensor("values", DType::f64, {sources.size()});
  if (offsets.front() != 0 || !std::ranges::is_sorted(offsets) ||
      static_cast<std::size_t>(offsets.back()) != sources.size()) {
    weights.fail("offsets",
                 fmt::format("expected values that start at 0, never fall and end at {}", sources.size()));
  }
  for (std::size_t neuron = 0; neuron < neurons; ++neuron) {
    std::int32_t previous = -1;
    for (auto entry = offsets[neuron]; entry < offsets[neuron + 1]; ++entry) {
      const std::int32_t source = sources[static_cast<std::size_t>(entry)];
      if (source <= previous || static_cast<std::size_t>(source) >= neurons) {
        weights.fail("sources",
                     fmt::format("expected rising indices below {} for neuron {}, found {} at position {}",
                                 neurons, neuron, source, entry));
      }
      previous = source;
    }
  }
}

void validate_leak(Fields& layer, std::size_t neurons) {
  if (layer.at("leak_rate").type() != ValueType::tensor) {
    layer.number("leak_rate", above_zero_to_one);
    return;
  }
  for (const double rate : layer.tensor("leak_rate", DType::f64, {neurons}).values<double>()) {
    if (!zero_to_one.contains(rate))
      layer.fail("leak_rate", expected_found(zero_to_one.text(), value_text(rate)));
  }
}

std::size_t validate_sparse(Fields& layer) {
  const std::size_t neurons = layer.count("n_neurons", 1, max_int32 - 1);
  // Input weights are drawn at the first input, so a reservoir with no recipe must bring its own.
  if (layer.has("seed") || !layer.has("input_weights")) validate_recipe(layer);
  validate_leak(layer, neurons);
  read_choice(layer, "activation", activations, Presence::optional);
  validate_connections(layer.record("weights"), neurons);
  layer.tensor("bias", DType::f64, {neurons});
  layer.tensor("state", DType::f64, {neurons});
  if (layer.has("input_weights")) matrix(layer, "input_weights", any_extent, neurons);
  return neurons;
}

void validate_plastic(Fields& layer, std::string_view name, std::size_t neurons) {
  const Tensor* listed = layer.optional_tensor(name, DType::i32, {any_extent});
  if (listed == nullptr) return;
  std::vector<bool> seen(neurons);
  for (const std::int32_t entry : listed->values<std::int32_t>()) {
    const auto neuron = static_cast<std::size_t>(entry);
    if (neuron >= neurons || seen[neuron]) {
      layer.fail(name,
                 expected_found(fmt::format("distinct indices below {}", neurons), std::to_string(entry)));
    }
    seen[neuron] = true;
  }
}

void validate_rewarded(Fields& layer) {
  const std::size_t neurons = validate_sparse(layer);
  validate_plastic(layer, "plastic_presynaptic", neurons);
  validate_plastic(layer, "plastic_postsynaptic", neurons);
  layer.tensor("potential", DType::f64, {neurons});
  const Shape weights = {neurons, neurons};
  validate_reward_learning(layer, &weights);
}

void validate_nvar(Fields& layer) {
  const std::size_t lags = layer.count("num_lags", 1, max_int32);
  layer.count("polynomial_order", 1, max_polynomial_order);
  if (!layer.has("past_inputs") && !layer.has("state")) return;
  const std::size_t inputs = matrix(layer, "past_inputs", lags, any_extent).shape()[1];
  // If there are too many monomials, `trace_widths` says so later, with a better message.
  layer.tensor("state", DType::f64, {nvar_width(layer.source(), inputs).value_or(any_extent)});
}

void validate_ridge(Fields& readout) {
  readout.number("alpha", Range::at_least(0));
  readout.number("tolerance", Range::above(0));
  const Esn::RidgeSolver solver = read_choice(readout, "solver", ridge_solvers);
  const Esn::RidgeSolver effective = read_choice(readout, "effective_solver", ridge_solvers);
  if (solver != Esn::RidgeSolver::automatic && effective != solver)
    readout.refuse("effective_solver", in_quotes(readout.text("solver")));
}

void validate_rls(Fields& readout, const Tensor* weights) {
  readout.number("lambda", above_zero_to_one);
  readout.number("delta", Range::above(0));
  read_choice(readout, "solver", rls_solvers);
  read_choice(readout, "forgetting_method", forgetting_methods, Presence::optional);
  if (weights != nullptr) {
    readout.tensor("P", DType::f64, {weights->shape()[0], weights->shape()[0]});
  } else if (readout.has("P")) {
    readout.refuse("weights", "a matrix to go with P");
  }
}

}  // namespace

void validate_recipe(Fields& layer) {
  layer.count("n_neurons", 1, max_int32 - 1);
  layer.number("spectral_radius", Range::at_least(0));
  layer.number("sparsity", zero_to_one);
  layer.number("input_scaling", Range::at_least(0));
  layer.flag("include_bias");
  layer.count("seed", 0, max_seed);
  read_choice(layer, "spectral_radius_method", radius_methods, Presence::optional);
  layer.number("bias_scaling", Range::at_least(0), 1);
}

void validate_readout(Fields& readout) {
  readout.choice("type", {"ridge", "rls", "lms", "reward_modulated"});
  const std::string_view type = readout.text("type");
  const bool bias = readout.flag("include_bias");
  const std::size_t outputs =
      type == "reward_modulated" ? readout.count("n_outputs", 1, max_int32) : any_extent;
  const Tensor* weights = readout.has("weights") ? &matrix(readout, "weights", any_extent, outputs) : nullptr;
  if (weights != nullptr && bias && weights->shape()[0] < 2)
    readout.refuse("weights", "a row besides the bias");

  if (type == "ridge") {
    validate_ridge(readout);
  } else if (type == "rls") {
    validate_rls(readout, weights);
  } else if (type == "lms") {
    readout.number("learning_rate", Range::above(0));
  } else {
    validate_reward_learning(readout, weights == nullptr ? nullptr : &weights->shape());
  }
}

Widths validate_network(Fields& network) {
  read_choice(network, "connection", connections);
  const std::size_t count = network.list("reservoirs").size();
  if (count == 0 || count > max_reservoirs) {
    network.fail("reservoirs",
                 expected_found(fmt::format("1 to {} reservoirs", max_reservoirs), std::to_string(count)));
  }
  for (Fields* layer : network.records("reservoirs")) {
    layer->choice("type", {"random_sparse", "reward_modulated", "nvar"});
    if (const std::string_view type = layer->text("type"); type == "random_sparse") {
      validate_sparse(*layer);
    } else if (type == "reward_modulated") {
      validate_rewarded(*layer);
    } else {
      validate_nvar(*layer);
    }
    // Refuse stray fields now, because `trace_widths` reads the layers without checking them.
    layer->finish();
  }
  Widths widths = trace_widths(network.source());
  if (network.has("readout")) {
    Fields& readout = network.record("readout");
    validate_readout(readout);
    if (widths.features) require_readout_fits(readout.source(), *widths.features);
  }
  return widths;
}

}  // namespace modelkeep::reservoir
