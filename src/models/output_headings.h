#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "models/kind.h"

namespace modelkeep {

/// The fields `inputs` and `targets`. Either is empty if the model lacks it.
struct StoredNames {
  const std::vector<std::string>& inputs;
  const std::vector<std::string>& targets;
};

/// A heading for each of the `width` columns that a method gives. They are numbered if the model has no names
/// that fit.
[[nodiscard]] std::vector<std::string> output_headings(const Predictor& predictor, const Signature& signature,
                                                       Method method, std::size_t width,
                                                       const StoredNames& stored);

}  // namespace modelkeep
