#pragma once

// XGBoost's objectives. Each fixes two things: how the stored `base_score` becomes the margin, which is the
// score before any tree is added, and how the final score becomes the answer.

#include <cstdint>
#include <string_view>
#include <vector>

#include "formats/xgboost/booster.h"

namespace modelkeep::xgboost {

/// The margin as a function of `base_score`.
enum class Start : std::uint8_t { same, logit, logarithm, expectile_gaps };

struct Objective {
  std::string_view name;
  /// The key under which a file holds its training parameters, if it has any.
  std::string_view settings_key = {};
  Start start = Start::same;
  /// The `link` of the model as a regressor.
  std::string_view link = "identity";
  /// The `probability` of the model as a classifier, if the objective is meant for one.
  std::string_view probability = {};
};

/// The objective as that release applied it. Throws UnsupportedFormat for an unknown one.
[[nodiscard]] Objective find_objective(std::string_view name, const Release& release);

/// The margin of each output, computed in f32 as XGBoost does.
[[nodiscard]] std::vector<float> margins_of(Start start, std::vector<float> base_scores,
                                            const Release& release);
/// The base scores whose margins are these, or as near to them as there are.
[[nodiscard]] std::vector<float> base_scores_for(Start start, const std::vector<float>& margins,
                                                 const Release& release);

}  // namespace modelkeep::xgboost
