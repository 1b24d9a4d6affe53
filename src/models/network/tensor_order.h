#pragma once

#include <optional>
#include <string>

#include "modelkeep/record.h"

namespace modelkeep::network {

/// Whether a flat set of tensors has real names, and not just the numbers that stand for positions.
[[nodiscard]] bool has_names(const Record& tensors);

/// Some writers sort tensors by name. Taking such tensors by position could swap two of the same shape with
/// no error, so this returns a message for the user if the names show that they were sorted.
[[nodiscard]] std::optional<std::string> warning_if_sorted_by_name(const Record& tensors);

}  // namespace modelkeep::network
