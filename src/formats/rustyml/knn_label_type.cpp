#include "formats/rustyml/knn_label_type.h"

#include <fmt/core.h>

#include <utility>

#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/label_type.h"

namespace modelkeep::rustyml {
namespace {

/// Gives labels that were read as `guessed` the meaning that their bytes have under `stated`.
Tensor reinterpret_labels(const Tensor& labels, const LabelType& guessed, const LabelType& stated) {
  const List stored = encode_labels(labels, guessed);
  const bool same_width = (guessed.coding == LabelCoding::byte) == (stated.coding == LabelCoding::byte);
  for (const Value& label : stored) {
    std::string problem = label_problem(label, stated);
    // A byte and a varint are the same bytes only below 128.
    if (problem.empty() && !same_width && label.unsigned_integer() >= 128)
      problem = fmt::format("the file stores {} in another way", label.unsigned_integer());
    if (problem.empty()) continue;
    throw StructureMismatch(fmt::format("the labels are no {}: {}", stated.name, problem),
                            {.field = "untyped_classes"});
  }
  return decode_labels(stored, stated);
}

}  // namespace

std::optional<Model> with_label_type(const Model& model, std::string_view type) {
  const Value* labels = model.kind() == "knn_classifier" ? model.fields().find("untyped_classes") : nullptr;
  if (labels == nullptr || labels->is_null()) return std::nullopt;
  const std::optional<LabelType> guessed = label_type_for(labels->tensor().dtype());
  if (!guessed) return std::nullopt;

  constexpr std::string_view prefix = "knn:";
  if (ascii_lower(type) == "knn") return model;
  if (!ascii_lower(type).starts_with(prefix)) {
    throw StructureMismatch(expected_found("KNN:LABEL_TYPE", in_quotes(type)), {.field = "type"});
  }
  const LabelType stated = label_type_named(type.substr(prefix.size()));
  Record fields = model.fields();
  fields.set("classes", reinterpret_labels(labels->tensor(), *guessed, stated));
  fields.erase("untyped_classes");
  if (origin_text(model, "type") == "KNN") {
    Record origin = fields.at("origin").record();
    fields.set("origin", origin.set("type", fmt::format("KNN:{}", stated.name)));
  }
  return Model(model.kind(), std::move(fields));
}

}  // namespace modelkeep::rustyml
