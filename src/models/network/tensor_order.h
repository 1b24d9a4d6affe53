#pragma once

#include <optional>
#include <string>

#include "modelkeep/record.h"

namespace modelkeep::network {

/// A flat set of tensors goes to its layers by position. If the names show that it was sorted by them
/// instead, which can swap tensors of one shape unseen, this says so.
[[nodiscard]] std::optional<std::string> doubt_about_order(const Record& tensors);

}  // namespace modelkeep::network
