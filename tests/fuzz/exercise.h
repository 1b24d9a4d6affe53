#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "modelkeep/error.h"
#include "modelkeep/model.h"

namespace modelkeep::fuzz {

/// Throws std::logic_error, which no target catches, unless the promise holds.
void require(bool holds, std::string_view promise);

/// Runs `action`, for which a refusal is as good as a result. Returns whether it was carried out.
template <class Action>
bool attempt(const Action& action) {
  try {
    (void)action();
    return true;
  } catch (const Error& error) {
    require(printable(error.what()) == error.what(), "a message is safe to print");
    return false;
  }
}

/// What holds for any model, however it came about: it saves, reloads equal, and runs or refuses to.
void exercise(const Model& model);

/// Reading a file a piece at a time must give what `load` gave, or refuse the file as that did.
void exercise_streaming(std::span<const std::byte> file, const char* format,
                        const std::optional<Model>& loaded);

}  // namespace modelkeep::fuzz
