#include "core/notes.h"

#include <fmt/format.h>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::size_t max_note_nesting = 32;

/// Notes are kept in a file's header and shown whole, so they hold only what JSON can.
void check_note(const std::string& name, const Value& value, std::size_t depth) {
  const auto refuse = [&](std::string problem) {
    throw InvalidInput(std::move(problem), {.field = "the note " + in_quotes(name)});
  };
  if (depth > max_note_nesting) refuse(fmt::format("values are nested more than {} deep", max_note_nesting));
  switch (value.type()) {
    case ValueType::list:
      for (const Value& item : value.list()) check_note(name, item, depth + 1);
      break;
    case ValueType::record:
      for (const Field& field : value.record()) check_note(name, field.value, depth + 1);
      break;
    case ValueType::bytes:
    case ValueType::tensor:
    case ValueType::tagged:
      refuse(expected_found("text, a number, a bool, or a list or record of those", value_text(value)));
      break;
    default: break;
  }
}

}  // namespace

Record changed_notes(Record notes, const Record& changes) {
  for (const auto& [name, value] : changes) {
    if (name.empty()) throw InvalidInput("a note needs a name");
    check_note(name, value, 0);
    notes.set(name, value);
  }
  Record kept;
  for (const auto& [name, value] : notes) {
    if (!value.is_null()) kept.set(name, value);
  }
  return kept;
}

}  // namespace modelkeep
