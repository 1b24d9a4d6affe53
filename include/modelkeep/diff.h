#pragma once

#include <optional>
#include <string>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// Two numbers agree if |a - b| <= atol + rtol * |b|. A NaN agrees with a NaN.
struct DiffOptions {
  double rtol = 0;
  double atol = 0;
  WorkOptions work = {};
};

struct Difference {
  /// The dotted path, such as "layers.0.weight"; "kind" for the kind itself.
  std::string field = {};
  /// Such as "3 of 12 values differ, by up to 0.25 at [1, 2]: 0.5 and 0.75".
  std::string description = {};
  /// The largest absolute difference, if numbers were compared; infinite if only one side is NaN.
  std::optional<double> largest = {};
};

/// The fields in which two models differ, whatever formats they came from. Left out are the order of fields
/// and a model's `origin`, which only records the layout of its file.
[[nodiscard]] MODELKEEP_API std::vector<Difference> diff(const Model& first, const Model& second,
                                                         const DiffOptions& options = {});

}  // namespace modelkeep
