#include "formats/rustyml/knn_label_type.h"

#include <fmt/format.h>

#include <utility>

#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/label_type.h"
#include "formats/rustyml/release.h"
#include "io/json.h"

namespace modelkeep::rustyml {
namespace {

/// The stored labels of an Option of one byte, from the text that they were taken for. None reads as empty
/// text, and Some as the length 1 followed by the byte.
List options_from_text(const List& texts) {
  List stored;
  for (const Value& text : texts) {
    if (text.text().size() > 1) throw StructureMismatch(expected_found("an Option", value_text(text)));
    stored.push_back(text.text().empty() ? Value() : Value(static_cast<std::uint8_t>(text.text()[0])));
  }
  return stored;
}

/// Gives labels that were read as `guessed` the meaning that their bytes have under `stated`.
Tensor reinterpret_labels(const Tensor& labels, const LabelType& guessed, const LabelType& stated) {
  List stored = encode_labels(labels, guessed);
  if (stated.optional && guessed.coding != LabelCoding::text)
    throw StructureMismatch("the file stores no Option");
  if (stated.optional) stored = options_from_text(stored);
  const bool same_width = (guessed.coding == LabelCoding::byte) == (stated.coding == LabelCoding::byte);
  for (const Value& label : stored) {
    if (const std::string problem = label_problem(label, stated); !problem.empty())
      throw StructureMismatch(problem);
    // A byte and a varint are the same bytes only below 128.
    if (!same_width && !label.is_null() && label.unsigned_integer() >= 128)
      throw StructureMismatch(fmt::format("the file stores {} in another way", label.unsigned_integer()));
  }
  return decode_labels(stored, stated);
}

/// Labels from JSON keep their values, and only get the stated type.
Tensor convert_labels(const Tensor& labels, const LabelType& stated) {
  List values;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    const std::string text = element_text(labels, i);
    values.push_back(labels.dtype() == DType::text ? Value(text) : parse_json(text));
  }
  return labels_of_type(values, stated);
}

}  // namespace

std::optional<Model> with_label_type(const Model& model, std::string_view type) {
  if (model.kind() != "knn_classifier") return std::nullopt;
  const std::optional<Release> source = release_of_origin(model);
  const bool from_json = source && *source <= newest_json_release;
  const char* const field = from_json ? "classes" : "untyped_classes";
  const Value* labels = model.fields().find(field);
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
  try {
    fields.set("classes", from_json ? convert_labels(labels->tensor(), stated)
                                    : reinterpret_labels(labels->tensor(), *guessed, stated));
  } catch (const StructureMismatch& error) {
    throw StructureMismatch(fmt::format("the labels are no {}: {}", stated.full_name(), error.problem()),
                            {.field = field});
  }
  fields.erase("untyped_classes");
  if (origin_text(model, "type").starts_with("KNN")) {
    Record origin = fields.at("origin").record();
    fields.set("origin", origin.set("type", "KNN:" + stated.full_name()));
  }
  return Model(model.kind(), std::move(fields));
}

}  // namespace modelkeep::rustyml
