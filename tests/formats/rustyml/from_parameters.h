#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "modelkeep/model.h"

namespace modelkeep::testing {

inline Tensor reals(std::vector<double> values) { return Tensor(std::move(values)); }
inline Tensor matrix(std::size_t columns, std::vector<double> values) {
  const Shape shape{values.size() / columns, columns};
  return {std::move(values), shape};
}
inline Tensor int32s(std::vector<std::int32_t> values) { return Tensor(std::move(values)); }
inline Tensor int64s(std::vector<std::int64_t> values) { return Tensor(std::move(values)); }

inline Record with(Record fields, const Record& more) {
  for (const Field& field : more) fields.set(field.name, field.value);
  return fields;
}

/// Two levels of splits, stored breadth first and not in RustyML's order.
inline Record small_tree() {
  return {{"feature_count", 2},
          {"roots", int32s({0})},
          {"feature", int32s({0, 1, -1, -1, -1})},
          {"threshold", reals({0.5, -1, 0, 0, 0})},
          {"left", int32s({1, 3, -1, -1, -1})},
          {"right", int32s({2, 4, -1, -1, -1})}};
}

/// Rows for the models below; some lie exactly on a threshold.
inline Tensor sample_rows() { return matrix(2, {0.5, -1, 0.5, 3, 2, 2.25, -3, -1.5, 0.125, 0.25, 4, -4}); }

struct Built {
  /// What RustyML loads the file as.
  std::string type;
  Model model;
};

/// A model for each of RustyML's types, from nothing but the parameters that its kind needs.
inline std::vector<Built> models_from_parameters() {
  const Tensor points = matrix(2, {0, 0, 2, 2, -3, -1});
  const Tensor pair = reals({0.5, 4});
  const Record line{
      {"coefficients", matrix(2, {1.5, -2})}, {"intercepts", reals({0.3})}, {"classes", int64s({0, 1})}};
  return {
      {"LinearRegression", {"linear_regressor", {{"coefficients", pair}, {"intercepts", reals({-1})}}}},
      {"LogisticRegression", {"linear_classifier", with(line, {{"probability", "logistic"}})}},
      {"LogisticRegression", {"linear_classifier", with(line, {{"probability", "softmax"}})}},
      {"LinearSVC", {"linear_classifier", line}},
      {"LDA",
       {"linear_discriminant",
        {{"coefficients", points},
         {"classes", int64s({-4, 9, 2})},
         {"probability", "softmax"},
         {"projection", matrix(1, {1, -2})}}}},
      {"LDA", {"linear_discriminant", {{"coefficients", points}, {"classes", int32s({1, 2, 3})}}}},
      {"SVC",
       {"svm_classifier",
        {{"kernel", "rbf"},
         {"gamma", 0.25},
         {"support_vectors", points},
         {"dual_coefficients", matrix(3, {1, -0.5, -0.5})},
         {"intercepts", reals({-0.1})},
         {"classes", int64s({0, 1})}}}},
      {"KNN:String",
       {"knn_classifier",
        {{"points", points},
         {"neighbors", 2},
         {"labels", int64s({1, 0, 1})},
         {"classes", Tensor(std::vector<std::string>{"oak", "élm"})}}}},
      {"KNN:i32",
       {"knn_classifier",
        {{"points", points},
         {"neighbors", 1},
         {"metric", "minkowski"},
         {"power", 1.5},
         {"labels", int64s({1, 0, 2})},
         {"classes", int32s({-70000, 3, -1})}}}},
      {"DecisionTree",
       {"tree_classifier", with(small_tree(), {{"leaf_values", matrix(2, {0.5, 0.5, 0, 1, 0.75, 0.25})},
                                               {"classes", int64s({0, 1})}})}},
      {"DecisionTree",
       {"tree_regressor", with(small_tree(), {{"leaf_values", reals({7, 8, 9})}, {"comparison", "<"}})}},
      {"DecisionTree",
       {"tree_regressor",
        {{"feature_count", 2},
         {"roots", int32s({0})},
         {"feature", int32s({1, -1, -1, -1})},
         {"threshold", reals({0, 0, 0, 0})},
         {"left", int32s({3, -1, -1, -1})},
         {"right", int32s({-1, -1, -1, -1})},
         {"category_offsets", int32s({0, 2, 2, 2, 2})},
         {"category_values", reals({2.25, -1})},
         {"category_children", int32s({2, 1})},
         {"category_match", "six_decimals"},
         {"leaf_values", reals({7, 8, 9})}}}},
      {"IsolationForest",
       {"isolation_forest",
        with(small_tree(), {{"leaf_sizes", int64s({1, 60, 3})}, {"sample_size", 64}, {"offset", -0.7}})}},
      {"KMeans", {"kmeans", {{"centers", points}}}},
      {"MeanShift", {"mean_shift", {{"centers", points}, {"cluster_all", false}, {"bandwidth", 1.5}}}},
      {"DBSCAN", {"dbscan", {{"core_points", points}, {"core_labels", int64s({0, 1, 0})}, {"eps", 1.5}}}},
      {"PCA", {"pca", {{"components", matrix(2, {0.6, 0.8})}, {"mean", pair}}}},
      {"KernelPCA",
       {"kernel_pca",
        {{"kernel", "polynomial"},
         {"gamma", 0.5},
         {"points", points},
         {"kernel_row_means", reals({1, 2, 3})},
         {"kernel_mean", 2.0},
         {"eigenvectors", matrix(1, {0.6, 0, -0.8})},
         {"eigenvalues", reals({9})}}}},
      {"StandardScaler", {"standard_scaler", {{"mean", reals({1, -2})}, {"scale", pair}}}},
      {"MinMaxScaler", {"min_max_scaler", {{"offset", reals({1, -2})}, {"scale", pair}, {"clip", true}}}},
      {"MaxAbsScaler", {"max_abs_scaler", {{"scale", pair}}}},
      {"RobustScaler",
       {"robust_scaler", {{"center", reals({1, -2})}, {"scale", pair}, {"with_centering", false}}}},
      {"Normalizer", {"normalizer", {{"feature_count", 2}, {"norm", "lp"}, {"power", 3.0}}}},
  };
}

}  // namespace modelkeep::testing
