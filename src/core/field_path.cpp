#include "core/field_path.h"

namespace modelkeep {

std::string join_path(std::string_view parent, std::string_view name) {
  std::string path(parent);
  if (!parent.empty() && !name.empty()) path += '.';
  return path.append(name);
}

std::string FieldPath::of(std::string_view field) const {
  std::string path;
  for (const Step& step : steps_) {
    path = join_path(path, step.name);
    if (step.index != any_extent) path += "[" + std::to_string(step.index) + "]";
  }
  return join_path(path, field);
}

}  // namespace modelkeep
