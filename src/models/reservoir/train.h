#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "core/function_ref.h"
#include "models/reservoir/online.h"
#include "models/reservoir/stack.h"

// Training on whole series. After an error the stack and the readout are of no use, so callers pass copies.
namespace modelkeep::reservoir {

/// Finite inputs and targets with the same number of rows.
struct Series {
  MatrixView inputs;
  MatrixView targets;
};

/// A readout as it is trained.
struct Readout {
  /// Its fields, where `weights` and `P` may be stale.
  Record fields;
  /// A row for each output; empty until trained.
  Matrix weights = {};
  /// For a trained RLS or LMS.
  std::optional<OnlineLearner> learner = {};

  [[nodiscard]] bool is_online() const;
  [[nodiscard]] std::size_t columns_for(const Stack& stack) const;
  /// Zero weights and, if it is online, a new learner.
  void start(const Stack& stack, std::size_t outputs);
};

using BlockHandler = FunctionRef<void(const MatrixView& features, const MatrixView& targets)>;

/// Runs a series from the current state and hands over the first `columns` features of all but the first
/// `washout` rows, in blocks. Throws InvalidInput if one is not finite.
void for_each_block(Stack& stack, const Series& series, std::size_t washout, std::size_t columns,
                    BlockHandler handle);

/// Trains afresh, with a reset and a washout for each series.
void fit(Stack& stack, Readout& readout, std::span<const Series> all_series, std::size_t washout);

/// One update of a started online readout.
void partial_fit(Stack& stack, Readout& readout, const Series& series);

}  // namespace modelkeep::reservoir
