#include <fmt/format.h>

#include <array>

#include "models/combination/combination.h"
#include "models/kinds.h"
#include "models/pipeline/step_predictor.h"
#include "models/text/text_steps.h"

namespace modelkeep {
namespace pipeline {
namespace {

/// A kind of this folder, which opens either as a whole model or as a step inside another.
struct StepKind {
  Kind kind;
  StepPointer (*open)(Fields& fields, Nesting nesting);
};

template <StepPointer (*Open)(Fields&, Nesting)>
constexpr StepKind enclosing_kind(std::string_view name) {
  return {{name, [](Fields& fields) { return predictor_of(Open(fields, {}), fields); }}, Open};
}

template <StepPointer (*Open)(Fields&)>
constexpr StepKind step_kind(std::string_view name) {
  return {{name, [](Fields& fields) { return predictor_of(Open(fields), fields); }},
          [](Fields& fields, Nesting /*nesting*/) { return Open(fields); }};
}

constexpr std::array step_kinds = {
    enclosing_kind<open_pipeline>("pipeline"),
    enclosing_kind<open_column_transformer>("column_transformer"),
    enclosing_kind<combination::open_combination>("combination"),
    step_kind<open_column_selector>("column_selector"),
    step_kind<open_hashed_encoder>("hashed_encoder"),
    step_kind<open_imputer>("imputer"),
    step_kind<open_one_hot_encoder>("one_hot_encoder"),
    step_kind<open_ordinal_encoder>("ordinal_encoder"),
    step_kind<open_polynomial_features>("polynomial_features"),
    step_kind<text::open_term_weights>("term_weights"),
    step_kind<text::open_text_vectorizer>("text_vectorizer"),
};

const Kind& other_kind(std::string_view name, const Fields& entry) {
  try {
    return find_kind(name);
  } catch (Error& error) {
    error.relocate({.field = entry.path_of("kind")});
    throw;
  }
}

}  // namespace

StepPointer open_step(Fields& entry, Nesting nesting) {
  if (nesting.depth > max_nesting)
    entry.fail("", fmt::format("steps nest deeper than the limit of {}", max_nesting));
  (void)entry.text("name", "");
  const std::string_view name = entry.text("kind");
  Fields& fields = entry.record("fields");
  for (const std::string_view free_form : {"training", "origin"}) {
    if (fields.has(free_form)) fields.record(free_form).allow_all();
  }
  for (const StepKind& own : step_kinds) {
    if (own.kind.name == name) return own.open(fields, nesting);
  }
  return open_model_step(other_kind(name, entry), entry, fields);
}

}  // namespace pipeline

std::vector<Kind> pipeline_kinds() {
  std::vector<Kind> kinds;
  for (const auto& own : pipeline::step_kinds) kinds.push_back(own.kind);
  return kinds;
}

}  // namespace modelkeep
