// DecisionTree and IsolationForest. tree_wires.h turns their nested nodes into flat arrays and back.

#include <fmt/format.h>

#include <cmath>
#include <numeric>
#include <utility>

#include "core/dtype.h"
#include "core/numbers.h"
#include "formats/rustyml/shared_members.h"
#include "formats/rustyml/tree_wires.h"
#include "models/tree/tree_nodes.h"
#include "models/tree/walk_builder.h"

namespace modelkeep::rustyml {
namespace {

constexpr double auto_offset = -0.5;

/// Thresholds that split doubles under RustyML's comparison, which is `<` if `strict` and else `<=`, exactly
/// as the model's own rule does.
Tensor thresholds_for(Fields& fields, bool strict) {
  const SplitSettings own(fields);
  if (own.strict == strict && !own.float32_inputs) return fields.tensor("threshold");
  std::vector<double> thresholds = fields.tensor("threshold").to_doubles();
  for (double& threshold : thresholds) {
    if (own.strict) threshold = std::nextafter(threshold, -infinity);
    if (own.float32_inputs) threshold = before_rounding(threshold);
    if (strict) threshold = std::nextafter(threshold, infinity);
  }
  return Tensor(std::move(thresholds));
}

/// The model's nodes as a tree wire takes them. RustyML refuses rows with NaN or infinity, so the rules for
/// those are left out.
Record encode_nodes(Encoding& encoding, bool strict, const char* leaves) {
  encoding.leave_out("missing_left");
  encoding.leave_out("allow_infinite");
  Record trees{{"threshold", thresholds_for(encoding.fields, strict)}};
  for (const char* name : {"roots", "feature", "left", "right", leaves})
    trees.set(name, encoding.fields.at(name));
  return trees;
}

/// Marks the settings of splits as read. An unfitted model may have them too, and there they can be dropped.
void accept_split_settings(Encoding& encoding) {
  for (const std::string_view name : {"comparison", "float32_inputs", "allow_infinite", "category_match"})
    encoding.fields.find(name);
}

void decode_nodes(Decoding& decoding, std::string_view name) {
  const Record trees = decoding.take(name).record();
  check_split_features(trees, decoding.fields.at("feature_count").unsigned_integer(), name);
  copy_tree_fields(trees, decoding.fields);
  if (const Value* order = trees.find("category_order")) decoding.origin.set("category_order", *order);
}

std::vector<double> numbered_classes(std::size_t count) {
  std::vector<double> classes(count);
  std::iota(classes.begin(), classes.end(), 0.0);
  return classes;
}

void decode_decision_tree(Decoding& decoding) {
  const bool is_classifier = decoding.take("is_classifier").boolean();
  const Value stated_classes = decoding.take("n_classes");
  decoding.kind = is_classifier ? "tree_classifier" : "tree_regressor";
  std::size_t classes = 0;
  if (decoding.fitted) {
    decode_nodes(decoding, "root");
    classes = decoding.fields.contains("tie") ? extent_of(decoding.fields, "leaf_values", 1) : 0;
    if (is_classifier != (classes > 0)) {
      throw InvalidInput(
          fmt::format("expected {}, as the leaves show, found {}", !is_classifier, is_classifier),
          {.field = "is_classifier"});
    }
  }
  if (stated_classes != (classes == 0 ? Value() : Value(classes))) {
    throw InvalidInput(
        fmt::format("expected the {} classes that the leaves have, found another number", classes),
        {.field = "n_classes"});
  }
  if (classes > 0) decoding.fields.set("classes", Tensor(numbered_classes(classes)));
}

void encode_categories(Encoding& encoding, Record& tree) {
  Fields& fields = encoding.fields;
  if (!fields.has("category_offsets")) return;
  for (const char* name : {"category_offsets", "category_values", "category_children"})
    tree.set(name, fields.at(name));
  if (const Value* order = encoding.origin.find("category_order")) tree.set("category_order", *order);
  const auto children = fields.tensor("category_children").values<std::int32_t>();
  if (children.empty()) return;
  if (!SplitSettings(fields).six_decimals) fields.refuse("category_match", "\"six_decimals\"");
  encoding.expect_unset("float32_inputs");

  std::vector<bool> taken(fields.tensor("left").size());
  for (const std::int32_t child : fields.tensor("left").values<std::int32_t>()) {
    if (child != no_node) taken[static_cast<std::size_t>(child)] = true;
  }
  for (const std::int32_t child : children) {
    if (taken[static_cast<std::size_t>(child)])
      fields.fail("category_children", "expected a child for each category, found one that is shared");
    taken[static_cast<std::size_t>(child)] = true;
  }
}

void encode_decision_tree(Encoding& encoding) {
  Fields& fields = encoding.fields;
  const bool is_classifier = encoding.model.kind() == "tree_classifier";
  const std::string_view tie = fields.text("tie", "first");
  encoding.members.set("is_classifier", is_classifier).set("n_classes", {});
  encoding.expect_default("aggregation", "mean");
  encoding.expect_default("link", "identity");
  accept_split_settings(encoding);
  if (!encoding.fitted) return;
  if (fields.tensor("roots").size() != 1) fields.refuse("roots", "a single tree");

  Record tree = encode_nodes(encoding, /*strict=*/false, "leaf_values");
  encode_categories(encoding, tree);
  if (is_classifier) {
    const Tensor& classes = fields.tensor("classes");
    if (!is_real(classes.dtype()) || classes.to_doubles() != numbered_classes(classes.size())) {
      fields.fail("classes", fmt::format("expected the numbers 0 to {} in order, found other labels",
                                         classes.size() - 1));
    }
    tree.set("tie", tie);
    encoding.members.set("n_classes", classes.size());
  } else if (const Tensor& leaves = fields.tensor("leaf_values"); leaves.size() != leaves.shape()[0]) {
    fields.refuse("leaf_values", "a single output");
  }
  encoding.members.set("root", std::move(tree));
}

SavedType decision_tree() {
  return {
      .name = "DecisionTree",
      .kinds = {"tree_classifier", "tree_regressor"},
      .fitted_field = "roots",
      .members = {setting("algorithm", choice({{"ID3"}, {"C45"}, {"CART"}}), "CART"),
                  learned("root", decision_nodes()), set_early(learned_count("n_features", "feature_count")),
                  setting("n_classes", option(count(1))), setting("max_depth", option(count())),
                  setting("min_samples_split", count(2), 2), setting("min_samples_leaf", count(1), 1),
                  setting("min_impurity_decrease", number(Range::at_least(0)), 0.0), random_state_setting(),
                  setting("is_classifier", flag()),
                  setting("categorical_features", count_list(), Tensor(std::vector<std::uint64_t>()))},
      .decode = decode_decision_tree,
      .encode = encode_decision_tree};
}

void decode_isolation_forest(Decoding& decoding) {
  decoding.fields.set("comparison", "<");
  if (!decoding.fitted) return;
  decode_nodes(decoding, "trees");
  if (!decoding.release.is_before_0_14()) return;
  decoding.fields.set("offset", auto_offset);
  decoding.warnings.push_back(
      fmt::format("this IsolationForest is from RustyML {}, whose predict gave positive anomaly scores: "
                  "score_samples gives "
                  "their negatives, and predict gives -1 below -0.5, else 1. That release stored no "
                  "threshold, so its labels "
                  "cannot be recovered",
                  decoding.release.text()));
}

void encode_isolation_forest(Encoding& encoding) {
  Fields& fields = encoding.fields;
  if (encoding.from_json() && fields.text("path_constant", "") == "harmonic_then_logarithmic") {
    encoding.warnings.emplace_back(
        "RustyML 0.12 refined the expected path length of more than 50 rows, so the scores of this "
        "IsolationForest will move by up to 0.002 there; a portable file keeps them exactly");
  } else {
    encoding.expect_default("path_constant", "harmonic");
  }
  accept_split_settings(encoding);
  if (!encoding.fitted) return;
  encoding.members.set("trees", encode_nodes(encoding, /*strict=*/true, "leaf_sizes"))
      .set("n_estimators", fields.tensor("roots").size());
  if (encoding.release.is_before_0_14() && fields.number("offset") != auto_offset) {
    fields.refuse("offset", "-0.5, since that release stores none");
  }
  if (encoding.migrating()) {
    encoding.warnings.emplace_back(
        "the IsolationForest gets contamination Auto and offset -0.5; from RustyML 0.14 on its scores are "
        "negative and come from score_samples, and predict gives labels");
  }
}

SavedType isolation_forest(Release release) {
  std::vector<Member> members = {learned("trees", isolation_trees()),
                                 setting("n_estimators", count(1, 't'), 100),
                                 setting("max_samples", count(1), 256),
                                 setting("max_depth", count(), 8),
                                 random_state_setting(),
                                 learned_count("n_features", "feature_count"),
                                 learned_count("sample_size", "sample_size")};
  if (!release.is_before_0_14()) {
    const WirePtr fraction = number({.low = 0, .high = 0.5, .open_low = true});
    members.push_back(setting("contamination", choice({{"Auto"}, {"Fraction", {{"", fraction}}}}), "Auto"));
    members.push_back(learned("offset", number({.low = -1, .high = 0}), "offset"));
  }
  return {.name = "IsolationForest",
          .kinds = {"isolation_forest"},
          .fitted_field = "roots",
          .members = std::move(members),
          .decode = decode_isolation_forest,
          .encode = encode_isolation_forest,
          .changed_in_0_14 = true};
}

}  // namespace

std::vector<SavedType> tree_types(Release release) { return {decision_tree(), isolation_forest(release)}; }

}  // namespace modelkeep::rustyml
