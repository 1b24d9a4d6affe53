#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "core/text.h"
#include "models/kinds.h"
#include "models/pipeline/step_predictor.h"

namespace modelkeep {
namespace pipeline {
namespace {

struct StepKind {
  Kind kind;
  StepPointer (*open)(Fields& fields, std::size_t width_outside);
};

template <StepPointer (*Open)(Fields&, std::size_t)>
constexpr StepKind enclosing_kind(std::string_view name) {
  return {{name, [](Fields& fields) { return predictor_of(Open(fields, 0), fields); }}, Open};
}

template <StepPointer (*Open)(Fields&)>
constexpr StepKind step_kind(std::string_view name) {
  return {{name, [](Fields& fields) { return predictor_of(Open(fields), fields); }},
          [](Fields& fields, std::size_t /*width_outside*/) { return Open(fields); }};
}

constexpr std::array step_kinds = {
    enclosing_kind<open_pipeline>("pipeline"),
    enclosing_kind<open_column_transformer>("column_transformer"),
    step_kind<open_column_selector>("column_selector"),
    step_kind<open_imputer>("imputer"),
    step_kind<open_one_hot_encoder>("one_hot_encoder"),
    step_kind<open_ordinal_encoder>("ordinal_encoder"),
    step_kind<open_polynomial_features>("polynomial_features"),
};

/// How many steps enclose these fields, which their path shows.
std::size_t nesting_of(const Fields& entry) {
  return static_cast<std::size_t>(std::ranges::count(entry.path_of(""), '['));
}

const Kind& other_kind(std::string_view name, const Fields& entry) {
  try {
    const Kind& kind = find_kind(name);
    // A reservoir's answer for a row depends on the rows before it, and blocks run in any order.
    if (kind.open == nullptr || kind.name == "esn")
      throw InvalidInput(fmt::format("a model of kind {} cannot be a step", in_quotes(name)));
    return kind;
  } catch (Error& error) {
    error.relocate({.field = entry.path_of("kind")});
    throw;
  }
}

}  // namespace

StepPointer open_step(Fields& entry, std::size_t width_outside) {
  if (nesting_of(entry) > max_nesting)
    entry.fail("", fmt::format("steps nest deeper than the limit of {}", max_nesting));
  (void)entry.text("name", "");
  const std::string_view name = entry.text("kind");
  Fields& fields = entry.record("fields");
  for (const std::string_view free_form : {"training", "origin"}) {
    if (fields.has(free_form)) fields.record(free_form).allow_all();
  }
  for (const StepKind& own : step_kinds) {
    if (own.kind.name == name) return own.open(fields, width_outside);
  }
  return open_model_step(other_kind(name, entry), fields);
}

}  // namespace pipeline

std::vector<Kind> pipeline_kinds() {
  std::vector<Kind> kinds;
  for (const auto& own : pipeline::step_kinds) kinds.push_back(own.kind);
  return kinds;
}

}  // namespace modelkeep
