#pragma once

// Boosting adds trees in rounds, and a file may hold more rounds than its owner uses. An ensemble whose
// rounds are known has the field `round_ends`, the field `rounds` if only the first few count, and
// `training.best_round` if early stopping chose one. The ensemble may also be the last step of a pipeline.

#include <cstddef>
#include <optional>
#include <string_view>

#include "core/fields.h"
#include "modelkeep/model.h"

namespace modelkeep {

/// How much of a boosted model is used. A round is the group of trees that one step of boosting added.
struct RoundsInUse {
  /// Reads the fields `round_ends` and `rounds` of an ensemble that stores `stored_trees` trees.
  RoundsInUse(Fields& fields, std::size_t stored_trees);

  std::size_t rounds = 0;
  std::size_t trees = 0;  ///< An engine adds this many trees, from the first on.
};

/// Each is a number of rounds, so `best` counts from 1.
struct BoostingRounds {
  std::size_t used = 0;
  std::size_t stored = 0;
  std::optional<std::size_t> best = {};
};

/// Empty for a model that has no rounds.
[[nodiscard]] std::optional<BoostingRounds> rounds_of(const Model& model);

/// The model with other rounds in use: "all", "best" or a number. Throws InvalidInput for other text, and
/// StructureMismatch if the model has no such round.
[[nodiscard]] Model with_rounds(const Model& model, std::string_view wanted);

}  // namespace modelkeep
