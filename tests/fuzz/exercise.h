#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "fuzz/targets.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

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

/// A number below `count` that depends on every byte, so that a target can vary its options without taking
/// bytes away from the file.
[[nodiscard]] std::size_t position_for(Input input, std::size_t count);

template <class T>
T one_of(Input input, std::initializer_list<T> options) {
  return options.begin()[position_for(input, options.size())];
}

/// An input's first line, and what follows it.
struct Titled {
  explicit Titled(Input input);

  std::string_view title;
  Input rest;
};

[[nodiscard]] std::optional<Model> try_load(Input input, const LoadOptions& options);

/// Calls each of the model's methods on plain, awkward and sparse rows. It may refuse them.
void run_methods(const Model& model);

/// What holds for any model, however it came about: it saves, reloads equal, and runs or refuses to.
void exercise(const Model& model);

/// Reading a file a piece at a time must give what `load` gave, or refuse the file as that did.
void exercise_streaming(Input file, const char* format, const std::optional<Model>& loaded);

}  // namespace modelkeep::fuzz
