#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "core/field_path.h"
#include "modelkeep/error.h"

namespace modelkeep {

/// Names the file in an error that has none.
inline void name_file(Error& error, std::string file) {
  if (!error.place().file.empty()) return;
  error.relocate({std::move(file), error.place().offset, error.place().field});
}

/// Puts the error's field inside `parent`, for a model nested in another.
inline void nest_field(Error& error, std::string_view parent) {
  error.relocate({error.place().file, error.place().offset, join_path(parent, error.place().field)});
}

}  // namespace modelkeep
