#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/model.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// How closely numbers must agree. A number a of the first model agrees with b of the second if |a - b| <=
/// atol + rtol * |b|, so the defaults ask for equality. A NaN agrees with a NaN.
struct DiffOptions {
  double rtol = 0;
  double atol = 0;
  WorkOptions work = {};
};

/// One field in which two models differ.
struct Difference {
  /// The field's path, such as "layers.0.weight", or "kind" if the models are of different kinds.
  std::string field = {};
  /// A sentence for people, such as "3 of 12 values differ, by up to 0.25 at [1, 2]: 0.5 and 0.75".
  std::string description = {};
  /// The largest absolute difference, if numbers were compared; infinite if only one side is NaN.
  std::optional<double> largest = {};
};

/// Compares two models field by field, whatever formats they came from. An empty result means that they
/// agree. The order of the fields is ignored, and so is the field `origin`, which only records how a model's
/// file was laid out.
///
/// Arrays of the same name are compared whichever program saved them: against a flat set of tensors, saved
/// state counts as its values under their dotted paths.
[[nodiscard]] MODELKEEP_API std::vector<Difference> diff(const Model& first, const Model& second,
                                                         const DiffOptions& options = {});

/// Compares the models in two files, and throws what `load` would. Files of tensors or saved state are read a
/// piece at a time, so they may be larger than memory. `reading` applies to both files; if it suits only one,
/// the other may be a portable file, which needs no options.
[[nodiscard]] MODELKEEP_API std::vector<Difference> diff_files(const std::filesystem::path& first,
                                                               const std::filesystem::path& second,
                                                               const DiffOptions& options = {},
                                                               const LoadOptions& reading = {});

}  // namespace modelkeep
