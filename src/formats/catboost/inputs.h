#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "formats/catboost/saved_model.h"

namespace modelkeep::catboost {

/// One of CatBoost's numbered tests, as the trees see it: it passes if a column is above a threshold.
struct TreeTest {
  std::size_t column = 0;
  float threshold = 0;
  bool missing_passes = false;
};

/// How a caller's rows become those that the trees take.
struct TreeInputs {
  /// The fields of a `hashed_encoder`. There is none if the trees take the caller's rows as they are.
  std::optional<Record> encoder;
  /// The number of columns that the trees take.
  std::size_t width = 0;
  std::vector<TreeTest> tests;
  /// The names of the caller's columns. Empty if the model was trained without any.
  std::vector<std::string> names;
};

/// Uses up the model's tables.
[[nodiscard]] TreeInputs translate_inputs(SavedModel& saved);

}  // namespace modelkeep::catboost
