#pragma once

#include <string_view>

#include "modelkeep/model.h"

namespace modelkeep {

/// Whether a kind has no mathematics, so that its validation looks at no tensor's numbers.
[[nodiscard]] bool only_holds_data(std::string_view kind);

/// Whether the user names the kind's fields, so that names such as `origin` and `probes` mean nothing
/// special.
[[nodiscard]] bool has_users_fields(std::string_view kind);

/// The tensors of a flat set, by name. Null for a model of any other kind.
[[nodiscard]] const Record* named_tensors(const Model& model);

}  // namespace modelkeep
