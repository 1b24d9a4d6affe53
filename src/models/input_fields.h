#pragma once

// The fields `inputs` and `times`, which any kind may have, and the description of a model's inputs that
// they lead to.

#include <string>
#include <vector>

#include "models/kind.h"

namespace modelkeep {

/// Columns are matched by name, so two inputs of one name would silently read the same data.
void refuse_repeated_inputs(const Fields& fields, std::vector<std::string> names);

/// Adds the entries of the field `times` to what the signature knows of its inputs.
void read_times(Fields& fields, Signature& signature);

/// `names` is empty if the model has none.
[[nodiscard]] Inputs describe_inputs(const Signature& signature, const std::vector<std::string>& names);

}  // namespace modelkeep
