#include "models/reservoir/build.h"

#include <fmt/core.h>

#include "core/error_place.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/draw.h"
#include "models/reservoir/validate.h"

// Fields are given the order and the integer types that they have after loading a file, so that a new network
// equals itself once it has been saved and loaded.
namespace modelkeep::reservoir {
namespace {

/// A count as a signed integer. One that is too large stays unsigned, so that the error shows it unchanged.
Value whole(std::size_t value) {
  return value <= max_int32 ? Value(static_cast<std::int64_t>(value)) : Value(value);
}

Record fields_of(const Esn::RandomSparse& settings) {
  Record layer = {{"type", "random_sparse"},
                  {"n_neurons", whole(settings.n_neurons)},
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
  draw_reservoir(layer);
  return layer;
}

Record fields_of(const Esn::Nvar& settings) {
  return {{"type", "nvar"},
          {"num_lags", whole(settings.num_lags)},
          {"polynomial_order", whole(settings.polynomial_order)}};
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

}  // namespace

Record new_reservoir(const Esn::Reservoir& reservoir) {
  return std::visit([](const auto& settings) { return fields_of(settings); }, reservoir);
}

Record new_readout(const Esn::Readout& readout) {
  Record record = std::visit([](const auto& settings) { return fields_of(settings); }, readout);
  Fields fields(record, "readout");
  validate_readout(fields);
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
  return {"esn",
          {{"connection", name_of(connection, connections)},
           {"reservoirs", std::move(layers)},
           {"readout", std::move(readout_fields)}}};
}

}  // namespace modelkeep::reservoir
