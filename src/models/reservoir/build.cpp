#include "models/reservoir/build.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/error_place.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/draw.h"
#include "models/reservoir/reward_learner.h"
#include "models/reservoir/reward_rule.h"
#include "models/reservoir/validate.h"

// Fields are given the order and the integer types that they have after loading a file, so that a new network
// equals itself once it has been saved and loaded.
namespace modelkeep::reservoir {
namespace {

// These are mixed into the noise seed, so that a reservoir and a readout with one rule get different noise.
// They spell "Reservoi" and "Readout" in ASCII.
constexpr std::uint64_t reservoir_salt = 0x5265736572766F69U;
constexpr std::uint64_t readout_salt = 0x526561646F757400U;

/// The eligibility of a reward-modulated reservoir has an entry for every pair of neurons.
constexpr std::size_t max_rewarded_neurons = 8192;

Record recipe_of(const Esn::RandomSparse& settings, std::string_view type) {
  Record layer = {{"type", type},
                  {"n_neurons", stored_count(settings.n_neurons)},
                  {"spectral_radius", settings.spectral_radius},
                  {"sparsity", settings.sparsity},
                  {"leak_rate", settings.leak_rate},
                  {"input_scaling", settings.input_scaling},
                  {"include_bias", settings.include_bias},
                  {"seed", settings.seed},
                  {"spectral_radius_method", name_of(settings.spectral_radius_method, radius_methods)},
                  {"bias_scaling", settings.bias_scaling}};
  Fields recipe(layer);
  validate_recipe(recipe);
  return layer;
}

Record fields_of(const Esn::RandomSparse& settings) {
  Record layer = recipe_of(settings, "random_sparse");
  draw_reservoir(layer);
  return layer;
}

Record fields_of(const Esn::RewardReservoir& settings) {
  Record layer = recipe_of(settings.initial, "reward_modulated");
  const std::size_t neurons = Fields(layer).count("n_neurons", 1, max_rewarded_neurons);
  const auto set_sorted = [&](const char* name, std::vector<std::int32_t> listed) {
    std::ranges::sort(listed);
    layer.set(name, listed);
  };
  if (settings.plastic_presynaptic) set_sorted("plastic_presynaptic", *settings.plastic_presynaptic);
  if (settings.plastic_postsynaptic) set_sorted("plastic_postsynaptic", *settings.plastic_postsynaptic);
  draw_reservoir(layer);
  RewardLearner learner(settings.rule, reservoir_salt ^ (std::uint64_t{settings.initial.seed} << 32U));
  learner.exploration.start(neurons, neurons);
  layer.set("potential", std::vector<double>(neurons));
  return layer.set("rule", rule_fields(settings.rule)).set("learning", learner.fields());
}

Record fields_of(const Esn::Nvar& settings) {
  return {{"type", "nvar"},
          {"num_lags", stored_count(settings.num_lags)},
          {"polynomial_order", stored_count(settings.polynomial_order)}};
}

Record fields_of(const Esn::Ridge& settings) {
  return {{"type", "ridge"},
          {"alpha", settings.alpha},
          {"include_bias", settings.include_bias},
          {"solver", name_of(settings.solver, ridge_solvers)},
          {"tolerance", settings.tolerance},
          {"effective_solver", name_of(settings.solver, ridge_solvers)}};
}

Record fields_of(const Esn::Rls& settings) {
  return {{"type", "rls"},
          {"lambda", settings.lambda},
          {"delta", settings.delta},
          {"include_bias", settings.include_bias},
          {"solver", name_of(settings.solver, rls_solvers)},
          {"forgetting_method", name_of(settings.forgetting_method, forgetting_methods)}};
}

Record fields_of(const Esn::Lms& settings) {
  return {
      {"type", "lms"}, {"learning_rate", settings.learning_rate}, {"include_bias", settings.include_bias}};
}

Record fields_of(const Esn::RewardReadout& settings) {
  return {{"type", "reward_modulated"},
          {"n_outputs", stored_count(settings.n_outputs)},
          {"include_bias", settings.include_bias},
          {"rule", rule_fields(settings.rule)},
          {"learning", RewardLearner(settings.rule, readout_salt).fields()}};
}

Record fields_of(const Esn::NoReadout& /*settings*/) { return {}; }

}  // namespace

Record new_reservoir(const Esn::Reservoir& reservoir) {
  return std::visit([](const auto& settings) { return fields_of(settings); }, reservoir);
}

Record new_readout(const Esn::Readout& readout) {
  Record record = std::visit([](const auto& settings) { return fields_of(settings); }, readout);
  Fields fields(record, "readout");
  if (!record.empty()) validate_readout(fields);
  return record;
}

Model new_network(const std::vector<Esn::Reservoir>& reservoirs, const Esn::Readout& readout,
                  Esn::Connection connection) {
  Record readout_fields = new_readout(readout);
  List layers;
  for (const Esn::Reservoir& reservoir : reservoirs) {
    try {
      layers.emplace_back(new_reservoir(reservoir));
    } catch (Error& error) {
      nest_field(error, fmt::format("reservoirs[{}]", layers.size()));
      throw;
    }
  }
  Record network = {{"connection", name_of(connection, connections)}, {"reservoirs", std::move(layers)}};
  if (!readout_fields.empty()) network.set("readout", std::move(readout_fields));
  return {"esn", std::move(network)};
}

}  // namespace modelkeep::reservoir
