#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>

#include "modelkeep/model.h"

namespace modelkeep::testing {

/// The frozen portable fixtures by name, such as "v1/esn.safetensors": at least one model of every kind.
const std::map<std::string, Model>& models_of_every_kind();

/// Small made-up values, in the columns that the model takes. Empty if a row would be very wide.
std::optional<Table> rows_for(const Model& model, std::size_t count);

}  // namespace modelkeep::testing
