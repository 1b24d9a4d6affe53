// The same arrays reach diff in several forms. A safetensors file is a flat set of tensors with dotted names,
// a saved dict is a record that may nest, and PyTorch's state also has tags and ties. Saved state is
// therefore reduced to its values, and where it meets a flat set, it is flattened to the names that it has in
// a file.

#include "api/comparable.h"

#include <algorithm>
#include <optional>

#include "core/saved_state.h"
#include "io/leaves.h"
#include "modelkeep/file.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

bool is_state(const Model& model) { return has_users_fields(model.kind()); }

Model values_only(const Model& model) {
  return is_state(model) ? Model(model.kind(), saved_state::plain_fields(model.fields())) : model;
}

/// Each single value under its dotted path. Gives nothing if there are values but no tensor, if two paths are
/// spelled alike, or if the paths are longer in all than any file's names could be.
std::optional<Record> flattened(const Record& fields) {
  std::size_t leaves = 0;
  std::uint64_t path_bytes = 0;
  bool has_tensor = false;
  for_each_leaf(fields, [&](const std::string& path, const Value& leaf) {
    ++leaves;
    path_bytes += path.size();
    has_tensor = has_tensor || leaf.type() == ValueType::tensor;
  });
  if ((!has_tensor && !fields.empty()) || path_bytes > Limits().header_bytes) return std::nullopt;
  Record flat;
  for_each_leaf(fields, [&](const std::string& path, const Value& leaf) { flat.set(path, leaf); });
  return flat.size() == leaves ? std::optional(std::move(flat)) : std::nullopt;
}

/// Whether state is nothing but tensors and has names with dots, as when a nested one was saved as an .npz.
bool is_already_flat(const Record& fields) {
  return std::ranges::all_of(fields,
                             [](const Field& field) { return field.value.type() == ValueType::tensor; }) &&
         std::ranges::any_of(fields,
                             [](const Field& field) { return field.name.find('.') != std::string::npos; });
}

bool names_its_framework(const Model& model) {
  const Value* metadata = named_tensors(model) != nullptr ? model.fields().find("metadata") : nullptr;
  return metadata != nullptr && metadata->record().contains("format");
}

/// The metadata entry "format" says which framework saved a safetensors file. Most files have no place for
/// it.
Model without_framework(const Model& model) {
  Record fields = model.fields();
  Record metadata = fields.at("metadata").record();
  metadata.erase("format");
  if (metadata.empty()) {
    fields.erase("metadata");
  } else {
    fields.set("metadata", std::move(metadata));
  }
  return {model.kind(), std::move(fields)};
}

/// Flattens `state` if `other` is flat. A flat set of tensors then takes the kind of state too, since the
/// flattened state may hold values that are no tensors.
void meet_flat(Model& state, Model& other) {
  const bool is_set = named_tensors(other) != nullptr;
  if (!is_state(state) || !(is_set || (is_state(other) && is_already_flat(other.fields())))) return;
  std::optional<Record> flat = flattened(state.fields());
  if (!flat) return;
  if (!is_set) {
    state = Model(state.kind(), std::move(*flat));
    return;
  }
  Record fields = other.fields();
  fields.erase("origin");
  other = Model(state.kind(), std::move(fields));
  state = Model(state.kind(), {{"tensors", std::move(*flat)}});
}

}  // namespace

std::pair<Model, Model> comparable_forms(const Model& first, const Model& second) {
  Model left = values_only(first);
  Model right = values_only(second);
  if (names_its_framework(left) != names_its_framework(right)) {
    Model& naming = names_its_framework(left) ? left : right;
    naming = without_framework(naming);
  }
  meet_flat(left, right);
  meet_flat(right, left);
  return {std::move(left), std::move(right)};
}

}  // namespace modelkeep
