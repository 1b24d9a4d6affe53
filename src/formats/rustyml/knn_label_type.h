#pragma once

#include <string_view>

#include "modelkeep/model.h"

namespace modelkeep::rustyml {

/// Whether the model is a KNN whose RustyML file left the label type open, whatever file it is in now.
[[nodiscard]] bool lacks_label_type(const Model& model);

/// Such a model with its labels read as `type` says, such as "KNN:i32".
/// Throws StructureMismatch if they are not of that type.
[[nodiscard]] Model with_label_type(const Model& model, std::string_view type);

}  // namespace modelkeep::rustyml
