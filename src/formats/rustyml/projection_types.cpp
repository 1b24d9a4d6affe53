// LDA and PCA.

#include <algorithm>
#include <utility>

#include "formats/rustyml/shared_members.h"

namespace modelkeep::rustyml {
namespace {

void decode_lda(Decoding& decoding) {
  decoding.fields.set("probability", "softmax");
  if (decoding.fitted && extent_of(decoding.fields, "projection", 1) == 0)
    decoding.fields.erase("projection");
}

/// RustyML's LDA has a score for each class, even if there are only two. A model's single score s becomes
/// (0, s), or (-s, s) if `mirrored`, which is what gives the same probabilities under a softmax.
Tensor as_two_rows(const Tensor& row, bool mirrored) {
  std::vector<double> rows(row.size());
  const auto values = row.values<double>();
  if (mirrored) std::ranges::transform(values, rows.begin(), [](double value) { return -value; });
  rows.insert(rows.end(), values.begin(), values.end());
  Shape shape = row.shape();
  shape[0] = 2;
  return {std::move(rows), std::move(shape)};
}

void encode_lda_scores(Encoding& encoding, std::string_view probability) {
  Record& members = encoding.members;
  const std::size_t scores = extent_of(members, "coefficients");
  encoding.fill_absent("intercepts", {scores}, 0);
  // The logistic function of a single score is the softmax of 0 and that score.
  const bool is_logistic = scores == 1 && (probability == "logistic" || probability == "sigmoids");
  if (!is_logistic && probability != "softmax" && probability != "none")
    encoding.fields.refuse("probability", "softmax");
  if (scores > 1) return;
  for (const char* name : {"coefficients", "intercepts"}) {
    members.set(name, as_two_rows(members.at(name).tensor(), probability == "softmax"));
  }
  encoding.warnings.emplace_back(
      "RustyML's LDA scores both classes, so its decision_function has two columns and a row exactly on the "
      "boundary gets the first class");
}

void encode_lda(Encoding& encoding) {
  const std::string_view probability = encoding.fields.text("probability", "none");
  encoding.fields.find("positive_when");
  if (!encoding.fitted) return;
  encode_lda_scores(encoding, probability);
  const std::size_t classes = extent_of(encoding.members, "coefficients");
  const std::size_t features = extent_of(encoding.members, "coefficients", 1);
  encoding.fill_absent("priors", {classes}, 1 / static_cast<double>(classes));
  encoding.fill_absent("means", {classes, features}, 0);
  encoding.fill_absent("projection", {features, 0}, 0);

  if (!encoding.release.is_before_0_14()) {
    encoding.fill_absent("overall_mean", {features}, 0);
  } else if (encoding.fields.has("mean") &&
             encoding.fields.tensor("mean").to_doubles() != std::vector<double>(features)) {
    encoding.fields.fail("mean", "its transform subtracts no mean");
  }
  if (encoding.migrating()) {
    encoding.warnings.emplace_back(
        "before 0.14 RustyML did not store the LDA's training mean, so overall_mean is written as zeros: "
        "every output stays "
        "the same, but a refit would centre and scale transform differently");
  }
}

SavedType lda(Release release) {
  std::vector<Member> members = {
      setting("n_components", option(count(1))),
      setting("solver", choice({{"SVD"}, {"Eigen"}, {"LSQR"}}), "SVD"),
      setting("shrinkage", option(choice({{"Auto"}, {"Manual", {{"", number({.low = 0, .high = 1})}}}}))),
      set_early(learned("classes", integers(Integers::i32, 'K'), "classes")),
      set_early(learned("priors", doubles("K"), "priors")),
      set_early(learned("means", doubles("Kp"), "class_means"))};
  if (!release.is_before_0_14()) members.push_back(set_early(learned("overall_mean", doubles("p"), "mean")));
  members.push_back(set_early(learned("projection", doubles("pd"), "projection")));
  members.push_back(learned("coefficients", doubles("Kp"), "coefficients"));
  members.push_back(learned("intercepts", doubles("K"), "intercepts"));
  return {.name = "LDA",
          .kinds = {"linear_discriminant"},
          .fitted_field = "coefficients",
          .members = std::move(members),
          .decode = decode_lda,
          .encode = encode_lda,
          .changed_in_0_14 = true};
}

void encode_pca(Encoding& encoding) {
  encoding.expect_unset("whiten");
  encoding.leave_out("noise_variance");
  if (!encoding.fitted) return;
  const std::size_t components = extent_of(encoding.members, "components");
  encoding.members.set("n_components", components).set("n_features", extent_of(encoding.members, "mean"));
  for (const std::string_view name : {"explained_variance", "explained_variance_ratio", "singular_values"}) {
    encoding.fill_absent(name, {components}, 0);
  }
}

SavedType pca() {
  return {
      .name = "PCA",
      .kinds = {"pca"},
      .fitted_field = "components",
      .members = {setting("n_components", count(1, 'd'), 2),
                  setting("svd_solver",
                          choice({{"Full"}, {"Randomized", {{"", count()}}}, {"PowerIteration"}}), "Full"),
                  learned("mean", doubles("p"), "mean"), learned("components", doubles("dp"), "components"),
                  learned("explained_variance", doubles("d"), "explained_variance"),
                  learned("explained_variance_ratio", doubles("d"), "explained_variance_ratio"),
                  learned("singular_values", doubles("d"), "singular_values"),
                  history("n_samples", count(), 0), learned("n_features", count(1, 'p'))},
      .encode = encode_pca};
}

}  // namespace

std::vector<SavedType> projection_types(Release release) { return {lda(release), pca()}; }

}  // namespace modelkeep::rustyml
