#pragma once

#include <optional>
#include <string_view>

#include "modelkeep/model.h"

namespace modelkeep::rustyml {

/// Format::apply_type: for a KNN whose RustyML file left the label type open, gives the model with its labels
/// read as `type` says, such as "KNN:i32". Empty for any other model. Throws StructureMismatch if the labels
/// are not of that type.
[[nodiscard]] std::optional<Model> with_label_type(const Model& model, std::string_view type);

}  // namespace modelkeep::rustyml
