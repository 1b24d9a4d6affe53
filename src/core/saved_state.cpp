#include "core/saved_state.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/record_walk.h"
#include "core/ties.h"
#include "modelkeep/state.h"

namespace modelkeep::saved_state {
namespace {

constexpr std::string_view attributes_tag = "python.attributes";
constexpr std::array<std::string_view, 5> class_tags = {
    ordered_tag, "torch.parameter", "torch.frozen_parameter", "torch.requires_grad", "numpy.ndarray"};

bool has_tag(const Value& value, std::string_view tag) {
  return value.type() == ValueType::tagged && value.tagged().tag() == tag;
}

/// The members of a field of attributes, or null for any other value.
const Record* as_attributes(const Value& value) {
  const bool fits = has_tag(value, attributes_tag) && value.tagged().value().type() == ValueType::record;
  return fits ? &value.tagged().value().record() : nullptr;
}

/// A `_metadata` has an entry for each module, and nearly all are {"version": n}. Those are stored as n.
std::optional<Record> abbreviated(const Value& metadata) {
  if (!has_tag(metadata, ordered_tag) || metadata.tagged().value().type() != ValueType::record)
    return std::nullopt;
  Record modules;
  for (const auto& [name, entry] : metadata.tagged().value().record()) {
    if (entry.type() != ValueType::record) return std::nullopt;
    const Value* version = entry.record().size() == 1 ? entry.record().find("version") : nullptr;
    modules.set(name, version != nullptr && version->type() == ValueType::integer ? *version : entry);
  }
  return modules;
}

/// A list of [key, value] pairs as a record, if all its keys are of `key_type` and no key comes twice.
std::optional<Record> pairs_as_record(const Value& pairs, ValueType key_type) {
  if (pairs.type() != ValueType::list) return std::nullopt;
  Record record;
  for (const Value& pair : pairs.list()) {
    if (pair.type() != ValueType::list || pair.list().size() != 2 || pair.list()[0].type() != key_type)
      return std::nullopt;
    const Value& key = pair.list()[0];
    record.set(key_type == ValueType::text ? key.text() : std::to_string(key.integer()), pair.list()[1]);
  }
  return record.size() == pairs.list().size() ? std::optional(std::move(record)) : std::nullopt;
}

Value plain_value(const Value& value);

Record plain_record(const Record& record) {
  Record plain;
  for (const Field& field : record) {
    if (as_attributes(field.value) == nullptr) plain.set(field.name, plain_value(field.value));
  }
  return plain;
}

Value plain_tagged(const std::string& tag, const Value& content) {
  Value plain = plain_value(content);
  if (std::ranges::count(class_tags, tag) > 0 || tag.starts_with("torch.axis_order:")) return plain;
  if (tag != "dict" && tag != "ordered_dict") return Tagged(tag, std::move(plain));
  if (auto named = pairs_as_record(plain, ValueType::text)) return std::move(*named);
  if (auto numbered = pairs_as_record(plain, ValueType::integer))
    return Tagged(std::string(int_keys_tag), std::move(*numbered));
  return Tagged("dict", std::move(plain));
}

Value plain_value(const Value& value) {
  if (value.type() == ValueType::record) return plain_record(value.record());
  if (value.type() == ValueType::tagged) return plain_tagged(value.tagged().tag(), value.tagged().value());
  if (value.type() != ValueType::list) return value;
  List items;
  items.reserve(value.list().size());
  for (const Value& item : value.list()) items.push_back(plain_value(item));
  return items;
}

/// Finds a tensor by either spelling of its path. Release 0.1 stored some dicts as lists of [key, value], so
/// the step into such a dict's third value was "2.1" where it is now that value's key.
class TensorSearch {
 public:
  explicit TensorSearch(std::string_view name) : name_(name) {}

  const Value* run(const Record& fields) {
    visit_values(fields, [&](const Value& value, Trail trail) { consider(value, trail); });
    return by_path_ != nullptr ? by_path_ : by_old_path_;
  }

 private:
  void consider(const Value& value, Trail trail) {
    if (has_tag(value, ordered_tag) || has_tag(value, int_keys_tag)) {
      const Value& content = value.tagged().value();
      if (content.type() == ValueType::record) once_pairs_.insert(&content.record());
    }
    if (value.type() != ValueType::tensor && !is_tie(value)) return;
    const auto tensor = [&] { return is_tie(value) ? &follow_tie(value, trail) : &value; };
    if (by_path_ == nullptr && spells_name(trail, false)) by_path_ = tensor();
    if (by_old_path_ == nullptr && spells_name(trail, true)) by_old_path_ = tensor();
  }

  [[nodiscard]] bool spells_name(Trail trail, bool old_spelling) const {
    std::string_view rest = name_;
    const auto take = [&rest](std::string_view part) {
      if (!rest.starts_with(part)) return false;
      rest.remove_prefix(part.size());
      return true;
    };
    for (const Slot& slot : trail) {
      if (&slot != trail.data() && !take(".")) return false;
      const bool in_pair = old_spelling && once_pairs_.contains(slot.record);
      const bool by_name = slot.record != nullptr && !in_pair;
      if (!(by_name ? take(slot.field_name()) : take(std::to_string(slot.position)))) return false;
      if (in_pair && !take(".1")) return false;
    }
    return rest.empty();
  }

  std::string_view name_;
  std::unordered_set<const Record*> once_pairs_;
  const Value* by_path_ = nullptr;
  const Value* by_old_path_ = nullptr;
};

/// The dotted path of each tensor to which something is tied. Every tie will show one, so they are cut short.
std::unordered_map<const Value*, std::string> paths_of_targets(const Record& fields) {
  constexpr std::size_t longest = 512;
  std::unordered_map<const Value*, std::string> paths;
  visit_values(fields, [&](const Value& value, Trail trail) {
    if (is_tie(value)) paths.try_emplace(&follow_tie(value, trail));
  });
  visit_values(fields, [&](const Value& value, Trail trail) {
    const auto target = paths.find(&value);
    if (target == paths.end()) return;
    const std::string path = dotted_path(trail);
    target->second = path.size() > longest ? path.substr(0, longest) + "..." : path;
  });
  return paths;
}

}  // namespace

void set_attributes(Record& record, const Attributes& attributes) {
  if (!attributes.torch_arrays && attributes.metadata == nullptr) return;
  Record members;
  if (attributes.torch_arrays) members.set("arrays", "torch");
  if (attributes.ordered) members.set("ordered", true);
  if (attributes.metadata != nullptr) {
    std::optional<Record> modules = abbreviated(*attributes.metadata);
    modules ? members.set("modules", std::move(*modules)) : members.set("_metadata", *attributes.metadata);
  }
  std::string name = "__attributes__";
  while (record.contains(name)) name += '_';
  record.set(std::move(name), Tagged(std::string(attributes_tag), std::move(members)));
}

bool holds_torch_tensors(const Record& fields) {
  return std::ranges::any_of(fields, [](const Field& field) {
    const Record* members = as_attributes(field.value);
    const Value* arrays = members != nullptr ? members->find("arrays") : nullptr;
    return arrays != nullptr && *arrays == Value("torch");
  });
}

Record plain_fields(const Record& fields) { return plain_record(untie_tensors(fields)); }

const Value* find_tensor(const Record& fields, std::string_view name) {
  return TensorSearch(name).run(fields);
}

Record shown_fields(const Record& fields) {
  const auto paths = paths_of_targets(fields);
  return replace_values(fields, [&](const Value& value, Trail trail) -> std::optional<Value> {
    if (is_tie(value)) return Tagged("tied", paths.at(&follow_tie(value, trail)));
    const Record* members = as_attributes(value);
    const Value* modules = members != nullptr ? members->find("modules") : nullptr;
    if (modules == nullptr || modules->type() != ValueType::record) return std::nullopt;
    Record folded = *members;
    folded.set("modules", static_cast<std::int64_t>(modules->record().size()));
    return Tagged(std::string(attributes_tag), std::move(folded));
  });
}

}  // namespace modelkeep::saved_state
