#include "core/field_path.h"

namespace modelkeep {

std::string join_path(std::string_view parent, std::string_view name) {
  std::string path(parent);
  if (!parent.empty() && !name.empty()) path += '.';
  return path.append(name);
}

std::string FieldPath::of(std::string_view field) const {
  std::string path;
  for (const Part& part : parts_) {
    path = join_path(path, part.name);
    if (part.index != any_extent) path += "[" + std::to_string(part.index) + "]";
  }
  return join_path(path, field);
}

}  // namespace modelkeep
