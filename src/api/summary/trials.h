#pragma once

// Whether an input may be missing depends on every step that it goes through, and even on the values: an
// imputer's fill may be a category that the encoder after it has never seen. So no rule decides it. A row
// that the model takes is run with that one cell changed, and the model's own answer or refusal decides.

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "models/sketch/sketch.h"

namespace modelkeep::summary {

/// What the trials showed. Whatever is absent or empty was not found out.
struct TrialResults {
  /// Whether an input may be missing: the same for all of them, or else for each of the first few.
  std::optional<bool> all_may_be_missing = {};
  std::vector<std::optional<bool>> may_be_missing = {};
  /// For the inputs with categories, whether any other value is taken too.
  std::map<std::size_t, bool> takes_others = {};
};

/// `categories` has, for some inputs, values that they are known to take. The work is bounded, so nothing is
/// found out about a model whose single row is costly, and only the first inputs of a very wide one are
/// tried.
[[nodiscard]] TrialResults try_inputs(const Model& model, const sketch::Sketch& sketch,
                                      const std::map<std::size_t, Tensor>& categories);

}  // namespace modelkeep::summary
