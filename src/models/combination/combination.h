#pragma once

#include "models/pipeline/step.h"

namespace modelkeep::combination {

/// Opens the kind `combination`. It is a Step, since its members may take text and hold steps of their own.
[[nodiscard]] pipeline::StepPointer open_combination(Fields& fields, pipeline::Nesting nesting);

}  // namespace modelkeep::combination
