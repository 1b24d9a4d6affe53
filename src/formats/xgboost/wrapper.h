#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "formats/xgboost/booster.h"

namespace modelkeep::xgboost {

/// What XGBoost's scikit-learn wrapper (XGBClassifier and the like) adds to a file that it saves, from 1.0
/// on. In 1.x that is all its settings, and later only which sort of estimator it is.
struct Wrapper {
  enum class Role : std::uint8_t { unknown, classifier, regressor };
  Role role = Role::unknown;
  std::optional<Tensor> classes = {};
  /// The number that stands for a missing value, if that is not NaN.
  std::optional<double> missing = {};
  std::optional<std::size_t> parallel_trees = {};
};

/// Empty if no wrapper saved the file.
[[nodiscard]] std::optional<Wrapper> find_wrapper(const Booster& booster);

}  // namespace modelkeep::xgboost
