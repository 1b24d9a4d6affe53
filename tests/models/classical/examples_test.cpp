#include "models/classical/examples.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "models/kinds.h"

namespace modelkeep::testing {

Tensor vector_of(Numbers values) { return Tensor(std::move(values)); }

Tensor matrix_of(const std::vector<Numbers>& rows) {
  Numbers values;
  for (const Numbers& row : rows) values.insert(values.end(), row.begin(), row.end());
  return {values, {rows.size(), rows.front().size()}};
}

Tensor column_of(const Numbers& values) { return {values, {values.size(), 1}}; }
Tensor int32s(std::vector<std::int32_t> values) { return Tensor(std::move(values)); }
Tensor int64s(std::vector<std::int64_t> values) { return Tensor(std::move(values)); }
Tensor texts(std::vector<std::string> values) { return Tensor(std::move(values)); }

Tensor random_tensor(const Shape& shape, std::mt19937& engine) {
  std::normal_distribution<float> normal;
  Numbers values(std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies()));
  for (double& value : values) value = normal(engine);
  return {values, shape};
}

Record with(Record fields, const Record& changes) {
  for (const Field& change : changes) fields.set(change.name, change.value);
  return fields;
}

Record stump(double threshold) {
  return {{"feature_count", 1},
          {"roots", int32s({0})},
          {"feature", int32s({0, -1, -1})},
          {"threshold", vector_of({threshold, 0, 0})},
          {"left", int32s({1, -1, -1})},
          {"right", int32s({2, -1, -1})}};
}

Record random_trees(std::size_t trees, std::size_t features, int depth, std::mt19937& engine) {
  // The trees grow a level at a time, so their nodes are interleaved.
  std::vector<int> levels(trees, 0);
  std::vector<std::int32_t> feature;
  std::vector<std::int32_t> left;
  std::vector<std::int32_t> right;
  for (std::size_t node = 0; node < levels.size(); ++node) {
    const int level = levels[node];
    const bool splits = level < depth && engine() % 10 < (level < 3 ? 9U : 6U);
    feature.push_back(splits ? static_cast<std::int32_t>(engine() % features) : -1);
    left.push_back(splits ? static_cast<std::int32_t>(levels.size()) : -1);
    right.push_back(splits ? left.back() + 1 : -1);
    if (splits) levels.insert(levels.end(), 2, level + 1);
  }
  std::vector<std::int32_t> roots(trees);
  std::iota(roots.begin(), roots.end(), 0);
  return {{"feature_count", features},
          {"roots", roots},
          {"feature", feature},
          {"threshold", random_tensor({feature.size()}, engine)},
          {"left", left},
          {"right", right}};
}

std::size_t leaf_count(const Record& trees) {
  return static_cast<std::size_t>(
      std::ranges::count(trees.at("feature").tensor().values<std::int32_t>(), -1));
}

std::vector<Example> fitted_examples(std::size_t features) {
  constexpr std::size_t points = 600;
  std::mt19937 engine(1);
  const auto random = [&](const Shape& shape) { return random_tensor(shape, engine); };
  std::vector<std::int64_t> codes(points);
  for (std::int64_t& code : codes) code = static_cast<std::int64_t>(engine() % 3);
  const Tensor three = texts({"a", "b", "c"});
  const Tensor cloud = random({points, features});
  const Record trees = random_trees(19, features, 16, engine);
  const std::size_t leaves = leaf_count(trees);
  const Record machine{{"support_vectors", cloud},
                       {"dual_coefficients", random({1, points})},
                       {"intercepts", random({1})},
                       {"gamma", 0.1}};
  const Record neighbors{{"points", cloud}, {"neighbors", 5}, {"weighting", "distance"}};
  const Record scale{{"scale", random({features})}};

  std::vector<Example> examples{
      {"linear_regressor", {{"coefficients", random({features})}, {"intercepts", random({1})}}},
      {"linear_regressor", {{"coefficients", random({9, features})}}},
      {"linear_classifier",
       {{"coefficients", random({1, features})}, {"classes", int32s({4, 2})}, {"probability", "logistic"}}},
      {"linear_discriminant",
       {{"coefficients", random({3, features})},
        {"classes", three},
        {"probability", "softmax"},
        {"projection", random({features, 2})},
        {"mean", random({features})}}},
      {"svm_classifier", with(machine, {{"kernel", "rbf"},
                                        {"classes", three},
                                        {"dual_coefficients", random({2, points})},
                                        {"intercepts", random({3})},
                                        {"support_counts", int64s({99, 300, 201})},
                                        {"platt_slopes", random({3})},
                                        {"platt_offsets", random({3})}})},
      {"knn_classifier", with(neighbors, {{"labels", codes}, {"classes", three}})},
      {"knn_regressor", with(neighbors, {{"values", random({points, 2})}, {"metric", "cosine"}})},
      {"tree_classifier", with(trees, {{"leaf_values", random({leaves, 3})}, {"classes", three}})},
      {"tree_regressor", with(trees, {{"leaf_values", random({leaves})},
                                      {"aggregation", "sum"},
                                      {"baseline", random({1})},
                                      {"link", "exp"}})},
      {"isolation_forest",
       with(trees,
            {{"leaf_sizes", std::vector<std::int64_t>(leaves, 3)}, {"sample_size", 256}, {"offset", -0.5}})},
      {"kmeans", {{"centers", random({37, features})}}},
      {"mean_shift", {{"centers", random({5, features})}, {"cluster_all", false}, {"bandwidth", 2.0}}},
      {"dbscan", {{"core_points", cloud}, {"core_labels", codes}, {"eps", 0.5}, {"metric", "manhattan"}}},
      {"pca",
       {{"components", random({2, features})},
        {"mean", random({features})},
        {"whiten", true},
        {"explained_variance", vector_of({3, 2})},
        {"noise_variance", 0.5}}},
      {"kernel_pca",
       {{"kernel", "rbf"},
        {"gamma", 0.1},
        {"points", cloud},
        {"kernel_row_means", random({points})},
        {"kernel_mean", 0.5},
        {"eigenvectors", random({points, 2})},
        {"eigenvalues", vector_of({3, 2})},
        {"inverse_points", random({points, 2})},
        {"inverse_coefficients", cloud}}},
      {"standard_scaler", with(scale, {{"mean", random({features})}})},
      {"robust_scaler", with(scale, {{"center", random({features})}})},
      {"max_abs_scaler", scale},
      {"min_max_scaler", with(scale, {{"offset", random({features})}, {"clip", true}})},
      {"normalizer", {{"feature_count", features}}},
      {"linear_map", {{"weights", random({2, features})}, {"inverse_weights", random({features, 2})}}},
      {"local_outlier_factor",
       {{"points", cloud},
        {"neighbors", 5},
        {"radii", vector_of(Numbers(points, 0.5))},
        {"densities", vector_of(Numbers(points, 2))},
        {"offset", -1.5}}},
  };
  for (const char* kernel : {"linear", "polynomial", "sigmoid", "cosine"}) {
    examples.push_back({"svm_regressor", with(machine, {{"kernel", kernel}})});
  }
  return examples;
}

TEST(Examples, CoverEveryClassicalKind) {
  std::set<std::string> listed;
  for (const auto family : {linear_kinds, svm_kinds, neighbors_kinds, tree_kinds, cluster_kinds,
                            decomposition_kinds, preprocessing_kinds}) {
    for (const Kind& kind : family()) listed.emplace(kind.name);
  }
  std::set<std::string> covered;
  for (const Example& example : fitted_examples(3)) covered.insert(example.kind);
  EXPECT_EQ(covered, listed);
}

}  // namespace modelkeep::testing
