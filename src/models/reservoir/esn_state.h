#pragma once

#include <cstddef>

#include "core/function_ref.h"
#include "modelkeep/esn.h"
#include "models/reservoir/reward_learning.h"
#include "models/reservoir/train.h"
#include "models/reservoir/training_data.h"

namespace modelkeep {

/// All that running and learning change in an Esn, and the rules for what it is ready to do.
struct [[gnu::visibility("hidden")]] Esn::State {
  explicit State(const Model& model);

  [[nodiscard]] bool trained() const { return readout.weights.rows() > 0; }
  [[nodiscard]] Inputs inputs() const;
  /// Returns a copy of the reservoirs, locked to input rows of this width.
  [[nodiscard]] reservoir::Stack stack_for(std::size_t width) const;

  // Each of these throws InvalidInput, with advice, if the network is not ready for a call.
  void require_trained() const;
  void require_supervised() const;
  void require_online() const;
  void require_locked() const;

  /// Generating feeds outputs back as inputs, which is only meaningful if an output forecasts the next input
  /// row.
  void warn_if_outputs_are_no_inputs() const;

  Tensor predict(const Rows& rows, bool from_reset);
  void fit(const reservoir::TrainingData& data, std::size_t washout);
  /// Calls `update` with copies of the reservoirs and the readout's weights, and keeps them if it returns
  /// true.
  void learn_from_reward(FunctionRef<bool(reservoir::Stack&, reservoir::Matrix&)> update);
  void adopt(reservoir::Stack running, reservoir::Readout learned) noexcept;

  /// The model that this started from. It supplies the fields that never change, such as the columns' names.
  Model source;
  reservoir::Stack stack;
  /// Its fields are empty if the network has none.
  reservoir::Readout readout;
  reservoir::RewardLearning rewards;
  /// Whether any weight differs from those of `source`.
  bool retrained = false;
};

}  // namespace modelkeep
