#include "formats/rustyml/knn_label_type.h"

#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/label_map.h"

namespace modelkeep::rustyml {
namespace {

/// Lays the labels out as their file had them, and reads those bytes as `label_type`.
Value reread(const Tensor& labels, std::string_view label_type) {
  std::vector<std::int64_t> order(labels.size());
  std::iota(order.begin(), order.end(), std::int64_t{0});
  MemorySink sink;
  ByteWriter out(sink);
  label_map()->write(out, "", Record{{"labels", labels}, {"order", Tensor(std::move(order))}});
  out.flush();
  const Bytes bytes = std::move(sink).take();
  Reading reading{.in = ByteReader(bytes), .label_type = label_type};
  const Value map = label_map()->read(reading, "");
  reading.in.expect_end();
  return map.record().at("labels");
}

}  // namespace

bool lacks_label_type(const Model& model) {
  const Value* labels = model.kind() == "knn_classifier" ? model.fields().find("untyped_classes") : nullptr;
  return labels != nullptr && !labels->is_null() && !label_type_for(labels->tensor().dtype()).empty();
}

Model with_label_type(const Model& model, std::string_view type) {
  constexpr std::string_view prefix = "knn:";
  if (ascii_lower(type) == "knn") return model;
  if (!ascii_lower(type).starts_with(prefix)) {
    throw StructureMismatch(expected_found("KNN:LABEL_TYPE", in_quotes(type)), {.field = "type"});
  }
  const std::string_view label_type = label_type_named(type.substr(prefix.size()));
  Record fields = model.fields();
  try {
    fields.set("classes", reread(fields.at("untyped_classes").tensor(), label_type));
  } catch (const CorruptFile& error) {
    throw StructureMismatch(fmt::format("the labels are no {}: {}", label_type, error.problem()),
                            {.field = "untyped_classes"});
  }
  fields.erase("untyped_classes");
  if (origin_text(model, "type") == "KNN") {
    Record origin = fields.at("origin").record();
    fields.set("origin", origin.set("type", fmt::format("KNN:{}", label_type)));
  }
  return {model.kind(), std::move(fields)};
}

}  // namespace modelkeep::rustyml
