#include "core/ties.h"

#include <algorithm>
#include <compare>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "modelkeep/detail/ties.h"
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

/// Text and empty tensors have no data that they could share.
bool holds_numbers(const Value& value) {
  return value.type() == ValueType::tensor && value.tensor().dtype() != DType::text &&
         value.tensor().size() > 0;
}

std::vector<const Tensor*> tensors_with_numbers(const Record& fields) {
  std::vector<const Tensor*> tensors;
  visit_values(fields, [&](const Value& value, Trail /*trail*/) {
    if (holds_numbers(value)) tensors.push_back(&value.tensor());
  });
  return tensors;
}

}  // namespace

bool is_tie(const Value& value) {
  return value.type() == ValueType::tagged && value.tagged().tag() == tie_tag;
}

const Value& follow_tie(const Value& tie, Trail trail) {
  // Text is never tied: a reader has to copy it for each name, so a small file could ask for much memory.
  const Value* target = target_of(tie.tagged().value(), trail);
  if (target == nullptr || target->type() != ValueType::tensor || target->tensor().dtype() == DType::text) {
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

bool detail::has_ties(const Record& fields) { return check_ties(fields); }

std::vector<std::size_t> first_with_same_data(const std::vector<const Tensor*>& tensors) {
  using Entry = std::pair<std::uintptr_t, std::size_t>;
  std::vector<Entry> by_address;
  by_address.reserve(tensors.size());
  for (const Tensor* tensor : tensors)
    by_address.emplace_back(reinterpret_cast<std::uintptr_t>(tensor->data()), by_address.size());
  const auto compare_views = [&](const Entry& left, const Entry& right) {
    if (left.first != right.first) return left.first <=> right.first;
    const Tensor& one = *tensors[left.second];
    const Tensor& other = *tensors[right.second];
    return one.dtype() != other.dtype() ? one.dtype() <=> other.dtype() : one.shape() <=> other.shape();
  };
  std::ranges::stable_sort(
      by_address, [&](const Entry& left, const Entry& right) { return compare_views(left, right) < 0; });

  std::vector<std::size_t> first(tensors.size());
  const Entry* leader = nullptr;
  for (const Entry& entry : by_address) {
    if (leader == nullptr || compare_views(*leader, entry) != 0) leader = &entry;
    first[entry.second] = leader->second;
  }
  return first;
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

  const std::vector<std::size_t> first = first_with_same_data(tensors_with_numbers(fields));
  std::unordered_map<std::size_t, std::vector<Slot>> targets;
  for (std::size_t index = 0; index < first.size(); ++index) {
    if (first[index] != index) targets.try_emplace(first[index]);
  }
  if (targets.empty()) return fields;

  std::size_t next = 0;
  return replace_values(fields, [&](const Value& value, Trail trail) -> std::optional<Value> {
    if (!holds_numbers(value)) return std::nullopt;
    const std::size_t index = next++;
    if (first[index] != index) return make_tie(trail, targets.at(first[index]));
    if (targets.contains(index)) targets.at(index).assign(trail.begin(), trail.end());
    return std::nullopt;
  });
}

}  // namespace modelkeep
