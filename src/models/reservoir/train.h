#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/function_ref.h"
#include "models/reservoir/online.h"
#include "models/reservoir/stack.h"

// Trains a readout on whole series. A function that throws leaves the stack and the readout half changed, so
// callers pass copies.
namespace modelkeep::reservoir {

/// Finite inputs and targets with the same number of rows.
struct Series {
  MatrixView inputs;
  MatrixView targets;
};

/// A readout in its working form.
struct Readout {
  /// The stored fields. Their `weights` and `P` may be out of date: the members below hold the current ones.
  Record fields;
  /// A row for each output; empty until trained.
  Matrix weights = {};
  /// Present once an RLS or LMS readout has weights.
  std::optional<OnlineLearner> learner = {};

  /// Whether it is RLS or LMS.
  [[nodiscard]] bool is_online() const;
  [[nodiscard]] bool is_reward_modulated() const {
    return !fields.empty() && fields.at("type").text() == "reward_modulated";
  }
  /// The number of weights for each output: one for each feature, and one more if there is a bias.
  [[nodiscard]] std::size_t columns_for(const Stack& stack) const;
  /// Sets the weights to zero and, for RLS or LMS, starts a new learner.
  void start(const Stack& stack, std::size_t outputs);
};

using BlockHandler = FunctionRef<void(const MatrixView& features, const MatrixView& targets)>;

/// Runs a series from the current state and calls `handle` with the features and targets of a block of rows
/// at a time, leaving out the first `washout` rows. `columns` is as from `Readout::columns_for`. Throws
/// InvalidInput if a feature is not finite.
void for_each_block(Stack& stack, const Series& series, std::size_t washout, std::size_t columns,
                    BlockHandler handle);

/// Trains afresh, with a reset and a washout for each series.
void fit(Stack& stack, Readout& readout, std::span<const Series> all_series, std::size_t washout);

/// Updates an RLS or LMS readout that has weights already, running the series from the current state.
void partial_fit(Stack& stack, Readout& readout, const Series& series);

}  // namespace modelkeep::reservoir
