#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "core/field_path.h"
#include "modelkeep/error.h"

namespace modelkeep {

/// Adds the file's name to an error, unless the error already names a file.
inline void name_file(Error& error, std::string file) {
  if (!error.place().file.empty()) return;
  error.relocate({std::move(file), error.place().offset, error.place().field});
}

/// Prefixes the error's field with `parent`, so "scale" becomes "steps[0].scale" for a nested model.
inline void nest_field(Error& error, std::string_view parent) {
  error.relocate({error.place().file, error.place().offset, join_path(parent, error.place().field)});
}

}  // namespace modelkeep
