#include "formats/rclib/file_fields.h"

#include <array>

namespace modelkeep::rclib {
namespace {

using enum Scalar;

// A text's position in one of these lists is the byte that stands for it in a file.
template <std::size_t Count>
using Codes = std::array<std::string_view, Count>;

constexpr Codes<2> connections = {"serial", "parallel"};
constexpr Codes<2> radius_methods = {"power_iteration", "dense"};
constexpr Codes<5> ridge_solvers = {"auto", "cholesky", "dual_cholesky", "conjugate_gradient",
                                    "conjugate_gradient_implicit"};
constexpr Codes<2> rls_solvers = {"rank1_update", "rank_k_update"};
constexpr Codes<2> forgetting_methods = {"exponential", "directional"};
constexpr Codes<2> noise_distributions = {"uniform", "gaussian"};
constexpr Codes<3> post_signals = {"noise", "high_pass", "potential"};
constexpr Codes<2> update_times = {"online", "trial"};
constexpr Codes<2> modulators = {"difference", "heaviside"};
constexpr Codes<3> baseline_kinds = {"ema", "window", "none"};

void describe_recipe(FieldIo& io) {
  io.scalar("n_neurons", i32);
  io.scalar("spectral_radius", f64);
  io.scalar("sparsity", f64);
  io.scalar("leak_rate", f64);
  io.scalar("input_scaling", f64);
  io.scalar("include_bias", flag);
  io.scalar("seed", u32);
  if (io.stores("spectral_radius_method", 2, "power_iteration"))
    io.code("spectral_radius_method", radius_methods);
  if (io.stores("bias_scaling", 3, 1.0)) io.scalar("bias_scaling", f64);
}

void describe_rule(FieldIo& io) {
  io.scalar("learning_rate", f64);
  io.code("noise_distribution", noise_distributions);
  io.scalar("noise_amplitude", f64);
  io.scalar("noise_probability", f64);
  io.scalar("noise_seed", u32);
  io.code("post", post_signals);
  io.scalar("post_decay", f64);
  io.scalar("eligibility_power", f64);
  io.code("update", update_times);
  io.scalar("trace_decay", f64);
  io.code("modulator", modulators);
  io.code("baseline", baseline_kinds);
  io.scalar("baseline_decay", f64);
  io.scalar("baseline_window", i32);
  for (const std::string_view name : {"learning_rate_decay_steps", "max_update", "decorrelation"}) {
    if (io.follows(name)) io.scalar(name, f64);
  }
}

/// Returns whether the part has an eligibility. A readout has weights exactly when it does.
bool describe_learning(FieldIo& part) {
  bool begun = false;
  part.record("rule", [](FieldIo& io) { describe_rule(io); });
  part.record("learning", [&](FieldIo& io) {
    io.scalar("noise_state", u64);
    io.scalar("update_count", u64);
    begun = io.follows("eligibility");
    if (begun) {
      io.matrix("eligibility");
      io.matrix("covariance");
      io.scalar("eligibility_bound", f64);
      io.scalar("covariance_bound", f64);
      io.scalar("post_average_initialized", flag);
      io.row("post_average");
      io.scalar("has_eligibility", flag);
    }
    io.baselines("baselines");
  });
  return begun;
}

void describe_random_sparse(FieldIo& io) {
  describe_recipe(io);
  io.sparse("weights");
  io.row("bias");
  io.row("state");
  if (io.follows("input_weights")) io.matrix("input_weights");
}

void describe_nvar(FieldIo& io) {
  io.scalar("num_lags", i32);
  io.scalar("polynomial_order", i32);
  if (!io.follows("past_inputs")) return;
  const std::size_t inputs = io.column_count("input_dim", "past_inputs");
  io.row("state");
  io.matrix("past_inputs", inputs);
}

void describe_reward_reservoir(FieldIo& io) {
  describe_recipe(io);
  if (io.follows("plastic_presynaptic")) io.indices("plastic_presynaptic");
  if (io.follows("plastic_postsynaptic")) io.indices("plastic_postsynaptic");
  io.sparse("weights");
  io.row("bias");
  io.row("state");
  io.row("potential");
  if (io.follows("input_weights")) io.matrix("input_weights");
  describe_learning(io);
}

void describe_ridge(FieldIo& io) {
  io.scalar("alpha", f64);
  io.scalar("include_bias", flag);
  io.code("solver", ridge_solvers);
  io.scalar("tolerance", f64);
  io.code("effective_solver", ridge_solvers);
  if (io.follows("weights")) io.matrix("weights");
}

void describe_rls(FieldIo& io) {
  io.scalar("lambda", f64);
  io.scalar("delta", f64);
  io.scalar("include_bias", flag);
  io.code("solver", rls_solvers);
  if (io.stores("forgetting_method", 5, "exponential")) io.code("forgetting_method", forgetting_methods);
  if (!io.follows("weights")) return;
  io.matrix("weights");
  io.matrix("P");
}

void describe_lms(FieldIo& io) {
  io.scalar("learning_rate", f64);
  io.scalar("include_bias", flag);
  if (io.follows("weights")) io.matrix("weights");
}

void describe_reward_readout(FieldIo& io) {
  io.scalar("n_outputs", i32);
  io.scalar("include_bias", flag);
  if (describe_learning(io)) io.matrix("weights");
}

constexpr std::array reservoirs = {
    Component{"RandomSparseReservoir", "random_sparse", 1, describe_random_sparse},
    Component{"NvarReservoir", "nvar", 1, describe_nvar},
    Component{"RewardModulatedReservoir", "reward_modulated", 4, describe_reward_reservoir},
};

constexpr std::array readouts = {
    Component{"RidgeReadout", "ridge", 1, describe_ridge},
    Component{"RlsReadout", "rls", 1, describe_rls},
    Component{"LmsReadout", "lms", 1, describe_lms},
    Component{"RewardModulatedReadout", "reward_modulated", 4, describe_reward_readout},
};

}  // namespace

void describe_network(FieldIo& io) {
  io.code("connection", connections);
  io.components("reservoirs", reservoirs);
  if (io.follows("readout", 4)) io.component("readout", readouts);
}

}  // namespace modelkeep::rclib
