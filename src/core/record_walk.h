#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "core/function_ref.h"
#include "modelkeep/record.h"

// Walks over every value of a record, however deep, for code that must know where each value stands.
namespace modelkeep {

/// A position in a record or in a list. Exactly one of the two pointers is set.
struct Slot {
  const Record* record = nullptr;
  const List* list = nullptr;
  std::size_t position = 0;

  [[nodiscard]] const std::string& field_name() const { return record->begin()[position].name; }
};

/// The slots that lead to a value, outermost first. A tag takes no slot.
using Trail = std::span<const Slot>;

/// The trail's names and positions joined by dots, such as "layers.0.weight".
[[nodiscard]] std::string dotted_path(Trail trail);

/// The value inside any number of tags.
[[nodiscard]] const Value& without_tags(const Value& value);

/// Visits each value in order, and then the values inside it.
void visit_values(const Record& fields, FunctionRef<void(const Value&, Trail)> visit);

/// A copy of `fields`, made in the same order. Where `replace` gives a value, that one stands in the copy and
/// the walk does not look inside the original.
[[nodiscard]] Record replace_values(const Record& fields,
                                    FunctionRef<std::optional<Value>(const Value&, Trail)> replace);

}  // namespace modelkeep
