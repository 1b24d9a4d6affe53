#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/function_ref.h"
#include "models/reservoir/reward_learner.h"
#include "models/reservoir/stack.h"
#include "models/reservoir/train.h"

namespace modelkeep::reservoir {

/// Reward-modulated learning across a network. It holds a RewardLearner for each reservoir and readout that
/// learns in this way, which may be none. A call applies to all of them or, if it throws, to none.
///
/// The weights stay in the caller's Stack and Readout. A call that throws may leave those half changed, so
/// callers pass copies.
class RewardLearning {
 public:
  /// `network` is the validated fields of a model of the kind "esn".
  explicit RewardLearning(const Record& network);

  /// Takes on a new readout, which need not be reward-modulated.
  void replace_readout(const Readout& readout);
  /// Gives a reward-modulated readout its first weights, which are zero. `stack` must be locked.
  void start_readout(const Stack& stack, Readout& readout);

  /// Implements Esn::act. `stack` must be locked. `readout` has weights, unless it is reward-modulated or
  /// stands for no readout at all.
  [[nodiscard]] Tensor act(Stack& stack, Readout& readout, const MatrixView& inputs, bool explore);

  // These two implement the methods of Esn, and return whether the weights may have changed.
  bool reinforce(Stack& stack, Matrix& readout_weights, double reward, std::int32_t key,
                 std::optional<double> baseline);
  bool modulate(Stack& stack, Matrix& readout_weights, double modulator);

  void clear_eligibility();
  /// Must be called whenever the reservoirs are reset.
  void forget_averages() noexcept;

  /// Writes each learner's `learning` record into the fields of the network.
  void store(Record& network) const;

 private:
  struct Part {
    /// The position among the reservoirs, or nothing for the readout.
    std::optional<std::size_t> reservoir;
    RewardLearner learner;
  };

  void require_parts() const;
  [[nodiscard]] bool includes_readout() const { return !parts_.empty() && !parts_.back().reservoir; }
  bool update(Stack& stack, Matrix& readout_weights, FunctionRef<double(const RewardLearner&)> modulator_of);

  /// In the order of the network, so the readout is last.
  std::vector<Part> parts_;
};

}  // namespace modelkeep::reservoir
