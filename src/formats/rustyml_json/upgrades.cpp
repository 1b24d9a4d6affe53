#include "formats/rustyml_json/upgrades.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "formats/rustyml/label_type.h"
#include "formats/rustyml/shared_members.h"
#include "formats/rustyml_json/json_trees.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {
namespace {

const Tensor& array_of(const Upgrade& file, std::string_view key, const Shape& shape) {
  const Tensor& array = file.members.at(key).tensor();
  if (shape_matches(array.shape(), shape) && array.size() > 0) return array;
  throw InvalidInput(expected_found("an array of shape " + shape_text(shape), tensor_text(array)),
                     {.field = std::string(key)});
}

/// Adds a member that came with release 0.`minor` to a file that is older.
void add_unless_since(Upgrade& file, int minor, const char* key, Value value) {
  if (!file.has_key_of(minor, key)) file.members.set(key, std::move(value));
}

/// Gamma was a bare number before 0.13 added rules for choosing it.
void upgrade_kernel(Upgrade& file) {
  const Value kernel = file.members.at("kernel");
  if (variant_name(kernel) == "Cosine") file.narrow(true, 11);
  if (kernel.type() != ValueType::record) return;
  Record parts = variant_content(kernel).record();
  parts.set("gamma", make_variant("Value", parts.at("gamma")));
  file.members.set("kernel", make_variant(variant_name(kernel), std::move(parts)));
}

/// 0.11 gave the name ARPACK to what later releases call PowerIteration.
void upgrade_solver(Upgrade& file, const char* key, const char* only_solver_before_0_11) {
  add_unless_since(file, 11, key, only_solver_before_0_11);
  const std::string_view solver = variant_name(file.members.at(key));
  if (solver == "PowerIteration" || solver == "Lanczos") file.narrow(true, 12);
  if (solver != "ARPACK") return;
  file.narrow(false, 12);
  file.members.set(key, "PowerIteration");
}

void upgrade_linear_regression(Upgrade& file) { file.members.set("solver", "GradientDescent"); }

void upgrade_linear_svc(Upgrade& file) {
  add_unless_since(file, 12, "random_state", {});
  file.members.set("learning_rate_decay", 0.0).set("loss", "Hinge");
}

void upgrade_svc(Upgrade& file) {
  add_unless_since(file, 12, "random_state", {});
  upgrade_kernel(file);
}

/// JSON shows whether labels are text, flags or integers, but not which of Rust's integer types they have.
void upgrade_knn(Upgrade& file) {
  if (!file.decoding.fitted) return;
  const List& map_and_labels = file.members.at("label_map").list();
  if (map_and_labels.size() != 2 || map_and_labels[1].list().empty())
    throw InvalidInput("expected a map and a list of labels", {.field = "label_map"});
  const List& labels = map_and_labels[1].list();
  const auto beyond_i64 = [](const Value& label) { return label.type() == ValueType::unsigned_integer; };
  std::string_view type = std::ranges::any_of(labels, beyond_i64) ? "u64" : "i64";
  if (labels[0].type() == ValueType::text) type = "String";
  if (labels[0].type() == ValueType::boolean) type = "bool";
  std::vector<std::int64_t> order(labels.size());
  std::iota(order.begin(), order.end(), std::int64_t{0});
  file.members.set("label_map", Record{{"labels", labels_of_type(labels, label_type_named(type))},
                                       {"order", Tensor(std::move(order))},
                                       {"type", type}});
  if (type.ends_with("64")) file.decoding.origin.set("type", "KNN");
}

void upgrade_decision_tree(Upgrade& file) {
  add_unless_since(file, 12, "categorical_features", List());
  const Value settings = file.take("params");
  for (const Field& setting : settings.record()) file.members.set(setting.name, setting.value);
  if (file.decoding.fitted) {
    file.members.set("root", flatten_decision_tree(file.members.at("root")));
  } else {
    file.members.set("n_classes", {});
  }
}

void upgrade_isolation_forest(Upgrade& file) {
  if (!file.has_key_of(12, "sample_size")) {
    // These releases scale scores by `max_samples`, even if the forest was fitted on fewer rows.
    const std::uint64_t samples = file.members.at("max_samples").unsigned_integer();
    file.members.set("sample_size", file.decoding.fitted ? samples : 0);
    // Up to 50 rows, their expected path length is the same as today's.
    if (samples > 50 && file.decoding.fitted)
      file.decoding.fields.set("path_constant", "harmonic_then_logarithmic");
  }
  if (file.decoding.fitted)
    file.members.set("trees", flatten_isolation_trees(file.members.at("trees").list()));
}

void upgrade_kmeans(Upgrade& file) {
  if (!file.has_key_of(12, "random_state")) file.rename("random_seed", "random_state");
}

void upgrade_dbscan(Upgrade& file) {
  if (file.has_key_of(12, "core_points")) {
    file.decoding.fitted = !file.members.at("core_points").is_null();
    return;
  }
  file.rename("labels_", "labels");
  file.members.set("core_points", {}).set("core_point_labels", {});
  const bool was_fitted = file.decoding.fitted;
  file.decoding.fitted = false;
  if (!was_fitted) return;
  for (const char* key : {"labels", "core_sample_indices"}) {
    file.decoding.training.set(key, whole_numbers(file.members.at(key).tensor()));
    file.members.set(key, {});
  }
  file.decoding.origin.set("cannot_run",
                           "a DBSCAN of RustyML 0.11 or older was saved without its core points, which "
                           "predicting needs; the clusters of its training rows are in training.labels");
}

/// Before 0.12, `n_samples_per_center` counted the seeds that were merged into a centre, not its rows.
void upgrade_mean_shift(Upgrade& file) {
  if (!file.decoding.fitted) return;
  const std::size_t centers = array_of(file, "cluster_centers", {any_extent, any_extent}).shape()[0];
  const Tensor labels = whole_numbers(file.members.at("labels").tensor());
  file.members.set("n_samples_per_center", Tensor(rows_per_center(labels.values<std::int64_t>(), centers)));
}

/// Before 0.12, LDA stored the inverse covariance, and worked out each class's linear score when predicting.
void upgrade_lda(Upgrade& file) {
  add_unless_since(file, 11, "n_components", {});
  add_unless_since(file, 11, "solver", "SVD");
  add_unless_since(file, 11, "shrinkage", {});
  if (file.has_key_of(12, "coefficients")) return;
  std::vector<double> weights;
  std::vector<double> intercepts;
  if (file.decoding.fitted) {
    const Tensor means = array_of(file, "means", {any_extent, any_extent});
    const std::size_t features = means.shape()[1];
    const auto inverse = array_of(file, "cov_inv", {features, features}).values<double>();
    const double* mean = means.values<double>().data();
    for (const double prior : array_of(file, "priors", {means.shape()[0]}).values<double>()) {
      for (std::size_t row = 0; row < features; ++row)
        weights.push_back(std::inner_product(mean, mean + features, &inverse[row * features], 0.0));
      const double offset =
          std::inner_product(mean, mean + features, &weights[weights.size() - features], 0.0);
      intercepts.push_back(std::log(prior) - (offset / 2));
      mean += features;
    }
    file.members.set("coefficients", Tensor(std::move(weights), means.shape()));
    file.members.set("intercepts", Tensor(std::move(intercepts)));
  } else {
    file.members.set("coefficients", {}).set("intercepts", {});
  }
  file.take("cov_inv");
}

/// Sets the two sizes that PCA and KernelPCA store from 0.11 on.
void add_sizes(Upgrade& file, std::size_t samples, std::size_t features) {
  add_unless_since(file, 11, "n_samples", file.decoding.fitted ? Value(samples) : Value());
  add_unless_since(file, 11, "n_features", file.decoding.fitted ? Value(features) : Value());
}

void upgrade_pca(Upgrade& file) {
  upgrade_solver(file, "svd_solver", "Full");
  const Shape shape =
      file.decoding.fitted ? array_of(file, "components", {any_extent, any_extent}).shape() : Shape{0, 0};
  add_sizes(file, 0, shape[1]);
  // Before 0.11 a fit could give fewer components than were asked for.
  if (file.decoding.fitted) file.members.set("n_components", shape[0]);
}

/// Today's KernelPCA divides each output by the root of its eigenvalue, and gives 0 where the eigenvalue is
/// next to nothing. 0.11 has no such cutoff, and older releases divided the eigenvectors before saving them.
/// This rescales the eigenvectors so that today's rule gives the old outputs.
void rescale_components(Upgrade& file) {
  std::vector<double> eigenvalues = array_of(file, "eigenvalues", {any_extent}).to_doubles();
  const Tensor stored = array_of(file, "eigenvectors", {any_extent, eigenvalues.size()});
  const double largest = std::ranges::max(eigenvalues);
  const double cutoff = std::max(kernel_pca_cutoff * largest, std::numeric_limits<double>::min());
  const bool already_divided = file.newest < Release{11};
  if (!already_divided) {
    // 0.11 refuses to fit if an eigenvalue is not positive.
    if (std::ranges::min(eigenvalues) <= 0) file.narrow(true, 12);
    if (std::ranges::min(eigenvalues) > cutoff || file.oldest == Release{12}) return;
    file.releases_answer_differently = file.newest == Release{12};
    if (file.decoding.release_stated && file.decoding.release == Release{12}) return;
  }
  file.decoding.training.set("eigenvalues", file.members.at("eigenvalues"));
  std::vector<double> vectors = stored.to_doubles();
  for (std::size_t column = 0; column < eigenvalues.size(); ++column) {
    const double old_divisor = already_divided ? 1 : std::sqrt(eigenvalues[column]);
    if (eigenvalues[column] <= cutoff) eigenvalues[column] = largest > cutoff ? largest : 1;
    const double factor = std::sqrt(eigenvalues[column]) / old_divisor;
    for (std::size_t i = column; i < vectors.size(); i += eigenvalues.size()) vectors[i] *= factor;
  }
  file.members.set("eigenvalues", Tensor(std::move(eigenvalues)));
  file.members.set("eigenvectors", Tensor(std::move(vectors), stored.shape()));
}

void upgrade_kernel_pca(Upgrade& file) {
  upgrade_kernel(file);
  upgrade_solver(file, "eigen_solver", "Dense");
  if (!file.has_key_of(11, "kernel_row_means")) {
    file.rename("row_means", "kernel_row_means");
    file.rename("total_mean", "kernel_all_mean");
  }
  const Shape shape =
      file.decoding.fitted ? array_of(file, "x_fit", {any_extent, any_extent}).shape() : Shape{0, 0};
  add_sizes(file, shape[0], shape[1]);
  if (file.decoding.fitted) rescale_components(file);
}

void upgrade_tsne(Upgrade& file) {
  file.narrow(false, 12);
  file.has_key_of(11, "n_components");
}

constexpr std::array<JsonModelType, 14> json_types = {{
    {"LinearRegression", "intercept", "coefficients", upgrade_linear_regression},
    {"LinearSVC", "penalty", "weights", upgrade_linear_svc},
    {"LogisticRegression", "regularization_type", "weights", [](Upgrade&) {}},
    {"SVC", "alphas", "alphas", upgrade_svc},
    {"KNN", "x_train", "x_train", upgrade_knn},
    {"DecisionTree", "is_classifier", "root", upgrade_decision_tree},
    {"IsolationForest", "max_samples", "trees", upgrade_isolation_forest},
    {"KMeans", "centroids", "n_iter", upgrade_kmeans},
    {"DBSCAN", "core_sample_indices", "core_sample_indices", upgrade_dbscan},
    {"MeanShift", "bin_seeding", "cluster_centers", upgrade_mean_shift},
    {"LDA", "priors", "projection", upgrade_lda},
    {"KernelPCA", "x_fit", "eigenvectors", upgrade_kernel_pca},
    {"PCA", "singular_values", "components", upgrade_pca},
    {"TSNE", "perplexity", "", upgrade_tsne},
}};

}  // namespace

void Upgrade::narrow(bool is_since, int minor) {
  if (is_since) {
    oldest = std::max(oldest, Release{minor});
  } else {
    newest = std::min(newest, Release{minor - 1});
  }
}

bool Upgrade::has_key_of(int minor, std::string_view key) {
  narrow(members.contains(key), minor);
  return members.contains(key);
}

Value Upgrade::take(std::string_view key) {
  Value value = members.at(key);
  members.erase(key);
  return value;
}

void Upgrade::rename(std::string_view from, const char* to) { members.set(to, take(from)); }

const JsonModelType* json_type_of(const Record& members) {
  const auto* found = std::ranges::find_if(
      json_types, [&](const JsonModelType& type) { return members.contains(type.telling_key); });
  return found == json_types.end() ? nullptr : found;
}

bool is_first_key_of_a_model(std::string_view key) {
  constexpr auto keys = std::to_array<std::string_view>(
      {"coefficients", "weights", "kernel", "k", "algorithm", "trees", "n_clusters", "eps", "bandwidth",
       "classes", "n_components", "perplexity"});
  return std::ranges::count(keys, key) > 0;
}

}  // namespace modelkeep::rustyml
