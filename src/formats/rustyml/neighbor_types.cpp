// KNN. label_type.h explains why the type of its labels can be unknown.

#include <utility>

#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/label_map.h"
#include "formats/rustyml/label_type.h"
#include "formats/rustyml/shared_members.h"

namespace modelkeep::rustyml {
namespace {

void decode_knn(Decoding& decoding) {
  decoding.fields.set("weighting", ascii_lower(decoding.take("weighting_strategy").text()));
  decode_metric(decoding);
  if (!decoding.fitted) return;
  const Record map = decoding.take("label_map").record();
  const std::string& label_type = map.at("type").text();
  decoding.fields.set(label_type.empty() ? "untyped_classes" : "classes", map.at("labels"));
  decoding.origin.set("label_order", map.at("order"));
  if (!label_type.empty()) decoding.type += ":" + label_type;
  if (map.contains("could_be_option")) {
    decoding.warnings.emplace_back(
        "these labels are read as text, but labels of type Option<u8> have the same bytes; say which with "
        "--as "
        "KNN:String or --as 'KNN:Option<u8>' (the `type` option of load)");
  }
}

LabelType label_type_to_write(Encoding& encoding, std::string_view field) {
  const Tensor& classes = encoding.fields.tensor(field);
  const std::string stated = origin_text(encoding.model, "type");
  if (encoding.from_json() && stated == "KNN") {
    encoding.fields.fail(
        field,
        "its bytes depend on the Rust type of the labels, which the JSON does not show; load the "
        "model with one, such as KNN:i32, in the `type` option (--as in the command)");
  }
  if (stated.starts_with("KNN:Option<") && classes.dtype() == DType::text) {
    const LabelType option = label_type_named(stated.substr(stated.find(':') + 1));
    // This refuses labels that were edited into something else, before any byte is written.
    (void)encode_labels(classes, option);
    return option;
  }
  const std::optional<LabelType> type = label_type_for(classes.dtype());
  if (!type) encoding.fields.refuse(field, "integers, booleans or text");
  return *type;
}

void encode_knn(Encoding& encoding) {
  Fields& fields = encoding.fields;
  encoding.members.set("weighting_strategy",
                       fields.text("weighting", "uniform") == "distance" ? "Distance" : "Uniform");
  encode_metric(encoding);
  encoding.expect_default("tie", "first");
  if (!encoding.fitted) return;
  if (fields.tensor("labels").rank() != 1) fields.refuse("labels", "a single output");

  const std::string_view field = fields.has("untyped_classes") ? "untyped_classes" : "classes";
  const Tensor& classes = fields.tensor(field);
  const LabelType type = label_type_to_write(encoding, field);
  const auto order = order_or_identity(origin_integers(encoding.origin, "label_order"), classes.size());
  encoding.members.set("label_map",
                       Record{{"labels", classes},
                              {"order", Tensor(std::vector<std::int64_t>(order.begin(), order.end()))},
                              {"type", type.full_name()}});
}

}  // namespace

std::vector<SavedType> neighbor_types(Release /*release*/) {
  return {{.name = "KNN",
           .kinds = {"knn_classifier"},
           .fitted_field = "points",
           .members = {parameter("k", count(1), "neighbors", 5), learned("x_train", doubles("np"), "points"),
                       learned("y_train_encoded", integers(Integers::usize, 'n'), "labels"),
                       learned("label_map", label_map()),
                       setting("weighting_strategy", choice({{"Uniform"}, {"Distance"}})), metric_member()},
           .decode = decode_knn,
           .encode = encode_knn}};
}

}  // namespace modelkeep::rustyml
