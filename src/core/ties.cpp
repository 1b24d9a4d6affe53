#include "core/ties.h"

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "modelkeep/error.h"
#include "modelkeep/state.h"

namespace modelkeep {
namespace {

/// The value of a step as a count or position, if it is one below `limit`.
std::optional<std::size_t> position_below(const Value& step, std::size_t limit) {
  if (step.type() != ValueType::integer || step.integer() < 0 ||
      std::cmp_greater_equal(step.integer(), limit))
    return std::nullopt;
  return static_cast<std::size_t>(step.integer());
}

const Value* take_step(const Slot& from, const Value& step) {
  if (from.record != nullptr)
    return step.type() == ValueType::text ? from.record->find(step.text()) : nullptr;
  const auto position = from.list != nullptr ? position_below(step, from.list->size()) : std::nullopt;
  return position ? &(*from.list)[*position] : nullptr;
}

const Value* target_of(const Value& route, Trail trail) {
  if (route.type() != ValueType::list || route.list().empty()) return nullptr;
  const auto outwards = position_below(route.list().front(), trail.size());
  if (!outwards) return nullptr;
  Slot holder = trail[trail.size() - 1 - *outwards];
  const Value* reached = nullptr;
  for (const Value& step : std::span(route.list()).subspan(1)) {
    reached = take_step(holder, step);
    if (reached == nullptr) return nullptr;
    reached = &without_tags(*reached);
    holder = {.record = reached->type() == ValueType::record ? &reached->record() : nullptr,
              .list = reached->type() == ValueType::list ? &reached->list() : nullptr};
  }
  return reached;
}

Value make_tie(Trail here, Trail target) {
  // The two trails end at different tensors, so they part before either of them ends.
  std::size_t shared = 0;
  while (here[shared].position == target[shared].position) ++shared;
  List route = {static_cast<std::int64_t>(here.size() - 1 - shared)};
  for (const Slot& slot : target.subspan(shared)) {
    route.push_back(slot.record != nullptr ? Value(slot.field_name())
                                           : Value(static_cast<std::int64_t>(slot.position)));
  }
  return Tagged(std::string(tie_tag), std::move(route));
}

}  // namespace

bool is_tie(const Value& value) {
  return value.type() == ValueType::tagged && value.tagged().tag() == tie_tag;
}

const Value& follow_tie(const Value& tie, Trail trail) {
  const Value* target = target_of(tie.tagged().value(), trail);
  if (target == nullptr || target->type() != ValueType::tensor) {
    throw InvalidInput("this is tied to a tensor that is not there", {.field = dotted_path(trail)});
  }
  return *target;
}

bool check_ties(const Record& fields) {
  bool found = false;
  visit_values(fields, [&](const Value& value, Trail trail) {
    if (!is_tie(value)) return;
    (void)follow_tie(value, trail);
    found = true;
  });
  return found;
}

bool holds_numbers(const Value& value) {
  return value.type() == ValueType::tensor && value.tensor().dtype() != DType::text &&
         value.tensor().size() > 0;
}

std::size_t SameData::operator()(const Tensor* tensor) const {
  constexpr std::size_t odd_multiplier = 0x9E3779B97F4A7C15;
  std::size_t hash = std::hash<const void*>()(tensor->data());
  for (const std::size_t extent : tensor->shape()) hash = (hash * odd_multiplier) + extent;
  return hash;
}

bool SameData::operator()(const Tensor* first, const Tensor* second) const {
  return first->data() == second->data() && first->dtype() == second->dtype() &&
         first->shape() == second->shape();
}

Record untie_tensors(Record fields) {
  if (!check_ties(fields)) return fields;
  return replace_values(fields, [](const Value& value, Trail trail) {
    return is_tie(value) ? std::optional(follow_tie(value, trail)) : std::nullopt;
  });
}

Record tie_tensors(Record fields) {
  // A tie must lead straight to a tensor, and the target of an old one may be about to become a tie itself.
  fields = untie_tensors(std::move(fields));

  MapByData<bool> seen;
  MapByData<std::vector<Slot>> first_places;
  visit_values(fields, [&](const Value& value, Trail /*trail*/) {
    if (holds_numbers(value) && !seen.try_emplace(&value.tensor()).second)
      first_places.try_emplace(&value.tensor());
  });
  if (first_places.empty()) return fields;

  return replace_values(fields, [&](const Value& value, Trail trail) -> std::optional<Value> {
    const auto repeated = holds_numbers(value) ? first_places.find(&value.tensor()) : first_places.end();
    if (repeated == first_places.end()) return std::nullopt;
    if (!repeated->second.empty()) return make_tie(trail, repeated->second);
    repeated->second.assign(trail.begin(), trail.end());
    return std::nullopt;
  });
}

}  // namespace modelkeep
