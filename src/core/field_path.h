#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/sizes.h"

namespace modelkeep {

/// "parent.name", or whichever of the two is not empty.
[[nodiscard]] std::string join_path(std::string_view parent, std::string_view name);

/// Tracks which field a file reader or writer is in, such as "reservoirs[0].state", so that errors can name
/// it. The text is only built when an error asks for it.
class FieldPath {
 public:
  /// Returned by `enter`. When it is destroyed, the path returns to what it was before.
  class [[nodiscard]] Scope {
   public:
    explicit Scope(FieldPath& path) : path_(&path) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { path_->parts_.pop_back(); }

   private:
    FieldPath* path_;
  };

  /// Appends `name`, or `name[index]`, to the path. `name` must outlive the returned Scope.
  Scope enter(std::string_view name, std::size_t index = any_extent) {
    parts_.push_back({name, index});
    return Scope(*this);
  }

  /// The current path with `field` appended.
  [[nodiscard]] std::string of(std::string_view field) const;

 private:
  struct Part {
    std::string_view name;
    std::size_t index;
  };
  std::vector<Part> parts_;
};

}  // namespace modelkeep
