// The kinds that hold data and no mathematics: a user's own state, and a flat set of tensors.

#include "models/data/data_kinds.h"

#include <algorithm>

#include "models/kinds.h"

namespace modelkeep {
namespace {

std::unique_ptr<Predictor> open_tensors(Fields& fields) {
  Fields& tensors = fields.record("tensors");
  for (const Field& field : tensors.source()) tensors.tensor(field.name);
  if (fields.has("metadata")) {
    Fields& metadata = fields.record("metadata");
    for (const Field& field : metadata.source()) metadata.text(field.name);
  }
  return not_runnable(
      "the file holds weights but no architecture; give one with --arch (the `architecture` option of load) "
      "to run it");
}

}  // namespace

std::vector<Kind> data_kinds() { return {{"record", nullptr}, {"tensors", open_tensors}}; }

bool only_holds_data(std::string_view kind) {
  return std::ranges::count(data_kinds(), kind, &Kind::name) > 0;
}

bool has_users_fields(std::string_view kind) { return find_kind(kind).open == nullptr; }

const Record* named_tensors(const Model& model) {
  return model.kind() == "tensors" ? &model.fields().at("tensors").record() : nullptr;
}

}  // namespace modelkeep
