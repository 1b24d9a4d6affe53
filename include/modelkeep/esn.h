#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <variant>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/reward_rule.h"
#include "modelkeep/tensor.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// An echo state network that can run and learn. It has one or more reservoirs, recurrent layers whose state
/// carries the history of a series, and a readout, the linear map from that state to the output. Usually only
/// the readout is trained. Inputs are used as they are, so they should lie roughly between -1 and 1; to
/// forecast a series in its own units, start with `fit_esn` of modelkeep/fit.h.
///
/// A Model of the kind "esn" is immutable. This class is its working form, whose state changes with each
/// call; `model()` turns it back into a Model that can be saved. Inputs have a row for each time step.
/// Settings and methods have the names that they have in rclib, a reservoir computing library.
///
/// A call that throws leaves the network as it was. Copies are independent, and each may be used by one
/// thread at a time.
class MODELKEEP_API Esn {
 public:
  /// With several reservoirs: `serial` feeds each into the next and the last into the readout, while
  /// `parallel` feeds the input into all of them and joins their outputs.
  enum class Connection : std::uint8_t { serial, parallel };
  /// How the spectral radius of drawn weights is measured: by a quick estimate, or from all the eigenvalues.
  enum class RadiusMethod : std::uint8_t { power_iteration, dense };
  /// How ridge regression is solved. `automatic` chooses by the size of the problem.
  enum class RidgeSolver : std::uint8_t {
    automatic,
    cholesky,
    dual_cholesky,
    conjugate_gradient,
    conjugate_gradient_implicit,
  };
  /// Whether RLS takes the rows of a batch one at a time, or all at once where it can.
  enum class RlsSolver : std::uint8_t { rank1_update, rank_k_update };
  /// Whether RLS forgets in every direction, or only in those in which new rows bring information.
  enum class Forgetting : std::uint8_t { exponential, directional };

  /// A reservoir of tanh neurons with sparse random connections.
  struct RandomSparse {
    std::size_t n_neurons = 100;
    /// The recurrent weights are scaled to this spectral radius; nearer 1 gives a longer memory. With 0 they
    /// are left as drawn.
    double spectral_radius = 0.9;
    /// The share of connections that exist.
    double sparsity = 0.1;
    /// The share of a neuron's state that each step replaces. Lower values suit slower series.
    double leak_rate = 1;
    /// The input weights are drawn between -input_scaling and input_scaling.
    double input_scaling = 1;
    bool include_bias = false;
    std::uint32_t seed = 42;
    RadiusMethod spectral_radius_method = RadiusMethod::power_iteration;
    double bias_scaling = 1;
  };
  /// A reservoir with no weights (nonlinear vector autoregression). Its features are the last `num_lags`
  /// input rows, and the products of up to `polynomial_order` of their values.
  struct Nvar {
    std::size_t num_lags = 1;
    std::size_t polynomial_order = 1;
  };
  /// A sparse reservoir whose own connections learn from rewards; see `act`.
  struct RewardReservoir {
    /// How the weights are drawn at the start.
    RandomSparse initial = {};
    RewardRule rule = {};
    /// A connection learns only if it leads from a neuron in the first list to one in the second. A list that
    /// is unset stands for all the neurons.
    std::optional<std::vector<std::int32_t>> plastic_presynaptic = {};
    std::optional<std::vector<std::int32_t>> plastic_postsynaptic = {};
  };
  using Reservoir = std::variant<RandomSparse, Nvar, RewardReservoir>;

  /// A readout trained on a whole series at once, by least squares with the penalty `alpha`.
  struct Ridge {
    double alpha = 1e-6;
    bool include_bias = true;
    RidgeSolver solver = RidgeSolver::automatic;
    /// The relative residual at which conjugate gradients stop.
    double tolerance = 1e-10;
  };
  /// A readout that learns row by row, by recursive least squares.
  struct Rls {
    /// The forgetting factor; 1 forgets nothing.
    double lambda = 1;
    /// P, the inverse of the features' covariance, starts as the identity over `delta`. A larger `delta`
    /// makes the first updates smaller.
    double delta = 1;
    bool include_bias = true;
    RlsSolver solver = RlsSolver::rank1_update;
    Forgetting forgetting_method = Forgetting::exponential;
  };
  /// A readout that learns row by row, by gradient descent (least mean squares).
  struct Lms {
    double learning_rate = 0.01;
    bool include_bias = true;
  };
  /// A readout that starts with zero weights and learns from rewards; see `act`.
  struct RewardReadout {
    std::size_t n_outputs = 1;
    RewardRule rule = {};
    bool include_bias = true;
  };
  /// Makes a network whose output, from `act`, is its reservoirs' state.
  struct NoReadout {};
  using Readout = std::variant<Ridge, Rls, Lms, RewardReadout, NoReadout>;

  /// One series for `fit_sequences`, with a row of targets for each row of inputs.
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
  /// The number of values in an input row and in an output row. They are 0 until data or `prepare` fixes
  /// them.
  [[nodiscard]] std::size_t input_width() const noexcept;
  [[nodiscard]] std::size_t output_width() const noexcept;

  /// Sets the reservoirs' state to zero, as at the start of a series. All weights are kept.
  void reset() noexcept;
  /// Resets the state, runs the inputs, and returns an output row for each input row.
  Tensor predict(const Rows& inputs, const WorkOptions& work = {});
  /// Like `predict`, but continues from the current state.
  Tensor predict_online(const Rows& inputs, const WorkOptions& work = {});
  /// Runs the inputs from the current state and returns the features that the readout would receive. It works
  /// on an untrained network too.
  Tensor transform_online(const Rows& inputs, const WorkOptions& work = {});
  /// Forecasts `steps` rows by feeding each output back as the next input. It first runs `prime`, which may
  /// have no rows, and the first output is read from the state after that. A further call continues the same
  /// forecast.
  Tensor predict_generative(const Rows& prime, std::size_t steps, const WorkOptions& work = {});

  /// Resets the state, runs the inputs and trains the readout from scratch. The first `washout` rows only
  /// warm the reservoirs up, and are not learned from.
  void fit(const Rows& inputs, const TensorView& targets, std::size_t washout = 0,
           const WorkOptions& work = {});
  /// Like `fit`, for several separate series. Each starts from a reset state and has its own washout.
  void fit_sequences(const std::vector<Sequence>& sequences, std::size_t washout = 0,
                     const WorkOptions& work = {});
  /// Runs the inputs from the current state and updates an Rls or Lms readout with the whole batch.
  void partial_fit(const Rows& inputs, const TensorView& targets, const WorkOptions& work = {});
  /// Changes how the network learns from now on, for example from Ridge to Rls. Trained weights are kept, so
  /// `include_bias` must stay as it was. An Rls readout starts with a new P, so choose a `delta` that is
  /// large enough for the first updates not to undo the training.
  void set_readout(const Readout& readout);

  /// Fixes the widths of a new network and starts its Rls, Lms or RewardReadout at zero, so that a control
  /// loop can begin untrained. On a trained network it only checks the widths.
  void prepare(std::size_t input_width, std::size_t output_width);
  /// Advances a trained or prepared network by one time step. For real-time use, it allocates nothing, takes
  /// no lock and uses no other thread.
  void step(std::span<const double> input, std::span<double> output);
  /// Updates an Rls or Lms readout towards `target` from the current state, under the same promises as
  /// `step`. Throws InvalidInput if the target, the state or the result would not be finite.
  void learn(std::span<const double> target);

  /// Runs the inputs from the current state and returns an output row for each, as actions to be rewarded.
  /// With `explore`, each RewardReservoir and RewardReadout adds noise and records its eligibility, as
  /// RewardRule describes. Without it, this shows what has been learned so far.
  /// Throws InvalidInput if an input or a result is not finite.
  Tensor act(const Rows& inputs, bool explore = true, const WorkOptions& work = {});
  /// Changes the weights according to `reward`; higher is better. There must have been an exploring `act`
  /// since the last change. Each `key` has its own baseline, so that tasks with different typical rewards can
  /// be mixed. If `baseline` is given, it is used instead, and the stored ones stay as they are.
  void reinforce(double reward, std::int32_t key = 0, std::optional<double> baseline = {},
                 const WorkOptions& work = {});
  /// Like `reinforce`, for a caller that computes the modulator itself.
  void modulate(double modulator, const WorkOptions& work = {});
  /// Forgets what `act` has recorded, without learning from it, as when a trial is abandoned.
  /// `reset` does not do this.
  void clear_eligibility();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace modelkeep
