#include "core/record_walk.h"

#include <utility>
#include <vector>

namespace modelkeep {
namespace {

/// Keeps the trail while a walk goes in and out of records and lists.
class TrailKeeper {
 public:
  [[nodiscard]] Trail trail() const { return slots_; }

  template <class Items, class Visit>
  void for_each(const Items& items, const Visit& visit) {
    slots_.push_back(first_slot(items));
    for (const auto& item : items) {
      visit(item);
      ++slots_.back().position;
    }
    slots_.pop_back();
  }

 private:
  static Slot first_slot(const Record& record) { return {.record = &record}; }
  static Slot first_slot(const List& list) { return {.list = &list}; }

  std::vector<Slot> slots_;
};

struct VisitingWalk {
  FunctionRef<void(const Value&, Trail)> visit;
  TrailKeeper keeper = {};

  void walk_fields(const Record& record) {
    keeper.for_each(record, [&](const Field& field) { walk(field.value); });
  }

  void walk(const Value& value) {
    visit(value, keeper.trail());
    if (value.type() == ValueType::record) {
      walk_fields(value.record());
    } else if (value.type() == ValueType::list) {
      keeper.for_each(value.list(), [&](const Value& item) { walk(item); });
    } else if (value.type() == ValueType::tagged) {
      walk(value.tagged().value());
    }
  }
};

struct ReplacingWalk {
  FunctionRef<std::optional<Value>(const Value&, Trail)> replace;
  TrailKeeper keeper = {};

  Record copy_fields(const Record& record) {
    Record copied;
    keeper.for_each(record, [&](const Field& field) { copied.set(field.name, copy(field.value)); });
    return copied;
  }

  Value copy(const Value& value) {
    if (std::optional<Value> replacement = replace(value, keeper.trail())) return std::move(*replacement);
    if (value.type() == ValueType::record) return copy_fields(value.record());
    if (value.type() == ValueType::tagged) return Tagged(value.tagged().tag(), copy(value.tagged().value()));
    if (value.type() != ValueType::list) return value;
    List copied;
    copied.reserve(value.list().size());
    keeper.for_each(value.list(), [&](const Value& item) { copied.push_back(copy(item)); });
    return copied;
  }
};

}  // namespace

std::string dotted_path(Trail trail) {
  std::string path;
  for (const Slot& slot : trail) {
    if (&slot != trail.data()) path += '.';
    path += slot.record != nullptr ? slot.field_name() : std::to_string(slot.position);
  }
  return path;
}

const Value& without_tags(const Value& value) {
  const Value* inner = &value;
  while (inner->type() == ValueType::tagged) inner = &inner->tagged().value();
  return *inner;
}

void visit_values(const Record& fields, FunctionRef<void(const Value&, Trail)> visit) {
  VisitingWalk{visit}.walk_fields(fields);
}

Record replace_values(const Record& fields, FunctionRef<std::optional<Value>(const Value&, Trail)> replace) {
  return ReplacingWalk{replace}.copy_fields(fields);
}

}  // namespace modelkeep
