#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "core/sizes.h"

namespace modelkeep {

/// "parent.name", or whichever of the two is not empty.
[[nodiscard]] std::string join_path(std::string_view parent, std::string_view name);

/// Where a reader or writer is, such as "reservoirs[0].state". It costs no text until an error needs it.
class FieldPath {
 public:
  /// Leaves its step when destroyed.
  class [[nodiscard]] Scope {
   public:
    explicit Scope(FieldPath& path) : path_(&path) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { path_->steps_.pop_back(); }

   private:
    FieldPath* path_;
  };

  /// Steps into `name`, or into `name[index]`. `name` must outlive the scope.
  Scope enter(std::string_view name, std::size_t index = any_extent) {
    steps_.push_back({name, index});
    return Scope(*this);
  }

  /// The path of `field` within the current step.
  [[nodiscard]] std::string of(std::string_view field) const;

 private:
  struct Step {
    std::string_view name;
    std::size_t index;
  };
  std::vector<Step> steps_;
};

}  // namespace modelkeep
