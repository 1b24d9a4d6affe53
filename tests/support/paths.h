#pragma once

#include <string>
#include <string_view>

#include "modelkeep/record.h"

// Nested fields by paths such as "reservoirs.0.state".
namespace modelkeep::testing {

inline Value value_at(const Value& root, std::string_view path) {
  const std::string step(path.substr(0, path.find('.')));
  const Value& child =
      root.type() == ValueType::list ? root.list().at(std::stoul(step)) : root.record().at(step);
  return step == path ? child : value_at(child, path.substr(step.size() + 1));
}

/// A copy with that field set.
inline Value with_value(const Value& root, std::string_view path, Value value) {
  const std::string step(path.substr(0, path.find('.')));
  if (step != path) value = with_value(value_at(root, step), path.substr(step.size() + 1), value);
  if (root.type() == ValueType::record) return Record(root.record()).set(step, value);
  List items = root.list();
  items.at(std::stoul(step)) = value;
  return items;
}

}  // namespace modelkeep::testing
