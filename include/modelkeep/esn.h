#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/tensor.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// An echo state network as it runs and learns: a Model of kind "esn" whose state can change.
/// Settings carry rclib's names (see docs/reservoirs.md). Series have a row for each time step.
/// A call that throws leaves the network as it was. Copies are independent; one thread at a time may use
/// each.
class MODELKEEP_API Esn {
 public:
  enum class Connection : std::uint8_t { serial, parallel };
  enum class RadiusMethod : std::uint8_t { power_iteration, dense };
  enum class RidgeSolver : std::uint8_t {
    automatic,
    cholesky,
    dual_cholesky,
    conjugate_gradient,
    conjugate_gradient_implicit,
  };
  enum class RlsSolver : std::uint8_t { rank1_update, rank_k_update };
  enum class Forgetting : std::uint8_t { exponential, directional };

  struct RandomSparse {
    std::size_t n_neurons = 100;
    /// 0 leaves the drawn weights unscaled.
    double spectral_radius = 0.9;
    /// The share of connections that exist.
    double sparsity = 0.1;
    double leak_rate = 1;
    double input_scaling = 1;
    bool include_bias = false;
    std::uint32_t seed = 42;
    RadiusMethod spectral_radius_method = RadiusMethod::power_iteration;
    double bias_scaling = 1;
  };
  struct Nvar {
    std::size_t num_lags = 1;
    std::size_t polynomial_order = 1;
  };
  using Reservoir = std::variant<RandomSparse, Nvar>;

  struct Ridge {
    double alpha = 1e-6;
    bool include_bias = true;
    RidgeSolver solver = RidgeSolver::automatic;
    /// The relative residual at which conjugate gradients stop.
    double tolerance = 1e-10;
  };
  struct Rls {
    /// The forgetting factor; 1 forgets nothing.
    double lambda = 1;
    /// The matrix P starts as the identity over `delta`.
    double delta = 1;
    bool include_bias = true;
    RlsSolver solver = RlsSolver::rank1_update;
    Forgetting forgetting_method = Forgetting::exponential;
  };
  struct Lms {
    double learning_rate = 0.01;
    bool include_bias = true;
  };
  using Readout = std::variant<Ridge, Rls, Lms>;

  struct Sequence {
    TensorView inputs;
    TensorView targets;
  };

  /// Draws a new, untrained network. Throws InvalidInput, naming the setting, if one is out of range.
  Esn(const std::vector<Reservoir>& reservoirs, const Readout& readout,
      Connection connection = Connection::serial, const WorkOptions& work = {});
  /// Continues from the model's stored state. Throws StructureMismatch for a model of another kind.
  explicit Esn(const Model& model);
  Esn(const Esn& other);
  Esn(Esn&& other) noexcept;
  Esn& operator=(const Esn& other);
  Esn& operator=(Esn&& other) noexcept;
  ~Esn();

  /// A snapshot of everything that later calls depend on, for `save` or Checkpoints.
  [[nodiscard]] Model model() const;
  /// Values in an input row and in an output row; 0 until data or `prepare` has fixed them.
  [[nodiscard]] std::size_t input_width() const noexcept;
  [[nodiscard]] std::size_t output_width() const noexcept;

  /// Zeroes the reservoirs' state. Weights stay.
  void reset() noexcept;
  /// Resets, then gives an output row for each input row.
  Tensor predict(const Rows& inputs, const WorkOptions& work = {});
  /// The same from the current state.
  Tensor predict_online(const Rows& inputs, const WorkOptions& work = {});
  /// The features that would reach the readout, from the current state. It needs no readout.
  Tensor transform_online(const Rows& inputs, const WorkOptions& work = {});
  /// Runs `prime`, which may have no rows, then gives `steps` outputs, each fed back as the next input.
  /// The first is the readout of the state after `prime`. Consecutive calls join up.
  Tensor predict_generative(const Rows& prime, std::size_t steps, const WorkOptions& work = {});

  /// Resets, runs the inputs and trains the readout afresh on all rows but the first `washout`.
  void fit(const Rows& inputs, const TensorView& targets, std::size_t washout = 0,
           const WorkOptions& work = {});
  /// The same with a reset and a washout for each sequence.
  void fit_sequences(const std::vector<Sequence>& sequences, std::size_t washout = 0,
                     const WorkOptions& work = {});
  /// Runs the inputs from the current state and updates an Rls or Lms readout with the whole batch.
  void partial_fit(const Rows& inputs, const TensorView& targets, const WorkOptions& work = {});
  /// Changes how the network learns from now on, as from Ridge to Rls. Trained weights are kept, so
  /// `include_bias` must stay as it was; Rls starts a new P.
  void set_readout(const Readout& readout);

  /// Fixes the widths of a new network and starts its Rls or Lms readout at zero, so that a control loop
  /// can begin untrained. On a trained network it only checks the widths.
  void prepare(std::size_t input_width, std::size_t output_width);
  /// One time step of a trained or prepared network. Allocates nothing, takes no lock and uses no other
  /// thread.
  void step(std::span<const double> input, std::span<double> output);
  /// Updates an Rls or Lms readout towards `target` from the current state, under the same promises as
  /// `step`. Throws InvalidInput if the target, the state or the result would not be finite.
  void learn(std::span<const double> target);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace modelkeep
