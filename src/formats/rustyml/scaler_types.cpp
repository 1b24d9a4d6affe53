// The five scalers, which came with 0.14.

#include <utility>

#include "core/text.h"
#include "formats/rustyml/shared_members.h"

namespace modelkeep::rustyml {
namespace {

Member switch_member(std::string_view name, bool fallback) { return parameter(name, flag(), name, fallback); }
Member per_feature(std::string_view name) { return learned(name, doubles("p"), name); }
/// A scaler from another library gets the count 1, since 0 would mark it as unfitted.
Member samples_seen() { return learned_count("n_samples_seen", {}, 1); }

/// Fills a descriptive array that the model lacks with `derive(feature, scale of that feature)`.
template <class Derive>
void derive_absent(Encoding& encoding, const char* name, Derive derive) {
  if (!encoding.fitted || !encoding.members.at(name).is_null()) return;
  std::vector<double> values = encoding.fields.tensor("scale").to_doubles();
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = derive(i, values[i]);
  encoding.members.set(name, Tensor(std::move(values)));
}

/// RustyML's scalers take only dense f64 rows, so the rules for any others make no difference to it.
void encode_scaler(Encoding& encoding) {
  for (const char* rule : {"allow_missing", "precision", "only_scales_sparse", "float32_scale"})
    encoding.leave_out(rule);
}

void encode_standard_scaler(Encoding& encoding) {
  encode_scaler(encoding);
  derive_absent(encoding, "var", [](std::size_t, double scale) { return scale * scale; });
}

SavedType standard_scaler() {
  return {.name = "StandardScaler",
          .kinds = {"standard_scaler"},
          .fitted_field = "scale",
          .members = {switch_member("with_mean", true), switch_member("with_std", true), per_feature("mean"),
                      learned("var", doubles("p"), "variance"), per_feature("scale"), samples_seen()},
          .encode = encode_standard_scaler};
}

void decode_min_max_scaler(Decoding& decoding) {
  const Value range = decoding.take("feature_range");
  decoding.fields.set("range_min", range.list()[0]).set("range_max", range.list()[1]);
}

void encode_min_max_scaler(Encoding& encoding) {
  encode_scaler(encoding);
  const double low = encoding.fields.number("range_min", 0);
  const double high = encoding.fields.number("range_max", 1);
  encoding.members.set("feature_range", List{low, high});
  if (!encoding.fitted) return;
  const auto offsets = encoding.fields.tensor("offset").values<double>();
  derive_absent(encoding, "data_min",
                [&](std::size_t i, double scale) { return (low - offsets[i]) / scale; });
  derive_absent(encoding, "data_max",
                [&](std::size_t i, double scale) { return (high - offsets[i]) / scale; });
}

SavedType min_max_scaler() {
  return {.name = "MinMaxScaler",
          .kinds = {"min_max_scaler"},
          .fitted_field = "scale",
          .members = {setting("feature_range", interval(Range::finite())), switch_member("clip", false),
                      per_feature("data_min"), per_feature("data_max"), per_feature("scale"),
                      learned("min", doubles("p"), "offset"), samples_seen()},
          .decode = decode_min_max_scaler,
          .encode = encode_min_max_scaler};
}

void encode_max_abs_scaler(Encoding& encoding) {
  encode_scaler(encoding);
  encoding.expect_unset("clip");
  derive_absent(encoding, "max_abs", [](std::size_t, double scale) { return scale; });
}

SavedType max_abs_scaler() {
  return {.name = "MaxAbsScaler",
          .kinds = {"max_abs_scaler"},
          .fitted_field = "scale",
          .members = {per_feature("max_abs"), per_feature("scale"), samples_seen()},
          .encode = encode_max_abs_scaler};
}

SavedType robust_scaler() {
  return {.name = "RobustScaler",
          .kinds = {"robust_scaler"},
          .fitted_field = "scale",
          .members = {switch_member("with_centering", true), switch_member("with_scaling", true),
                      setting("quantile_range", interval({.low = 0, .high = 100}), List{25.0, 75.0}),
                      per_feature("center"), per_feature("scale"), samples_seen()},
          .encode = encode_scaler};
}

void decode_normalizer(Decoding& decoding) {
  const Value order = decoding.take("order");
  decoding.fields.set("norm", ascii_lower(variant_name(order)));
  if (variant_name(order) == "Lp") decoding.fields.set("power", variant_content(order));
}

void encode_normalizer(Encoding& encoding) {
  encoding.leave_out("precision");
  encoding.members.set("order", variant_for(encoding, "norm", {"L2", "L1", "Max", "Lp"}));
}

SavedType normalizer() {
  return {.name = "Normalizer",
          .kinds = {"normalizer"},
          .fitted_field = "feature_count",
          .members = {setting("order",
                              choice({{"L1"}, {"L2"}, {"Max"}, {"Lp", {{"", number(Range::above(0))}}}})),
                      learned("n_features", count(1), "feature_count")},
          .decode = decode_normalizer,
          .encode = encode_normalizer};
}

}  // namespace

std::vector<SavedType> scaler_types(Release release) {
  if (release.is_before_0_14()) return {};
  return {standard_scaler(), min_max_scaler(), max_abs_scaler(), robust_scaler(), normalizer()};
}

}  // namespace modelkeep::rustyml
