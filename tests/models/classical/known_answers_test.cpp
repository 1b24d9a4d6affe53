// Ties, edges and formulas, on models small enough to work out on paper.
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/every_target.h"
#include "models/classical/examples.h"
#include "support/checks.h"

namespace modelkeep::testing {
namespace {

::testing::AssertionResult close_to(const Tensor& found, const Numbers& expected, double tolerance = 1e-14) {
  return all_close(found.to_doubles(), expected, tolerance);
}

double logistic(double score) { return 1 / (1 + std::exp(-score)); }

const Record threshold_at_zero{{"coefficients", matrix_of({{1}})}, {"classes", int32s({7, 9})}};

TEST(Linear, AScoreOfZeroGoesWhereTheModelSays) {
  const auto labels = [](const char* rule) {
    return Model("linear_classifier", with(threshold_at_zero, {{"positive_when", rule}}))
        .predict(column_of({-1e-15, -3e-16, 0, 1e-300}));
  };
  EXPECT_EQ(labels("score_above_zero"), int32s({7, 7, 7, 9}));
  EXPECT_EQ(labels("score_at_least_zero"), int32s({7, 7, 9, 9}));
  EXPECT_EQ(labels("probability_at_least_half"), int32s({7, 9, 9, 9}));
  EXPECT_GE(logistic(-3.3e-16), 0.5);
  EXPECT_LT(logistic(-3.4e-16), 0.5);
}

TEST(Linear, GivesEachFormOfProbability) {
  const auto probabilities = [](const Record& changes, double x) {
    return Model("linear_classifier", with(threshold_at_zero, changes)).predict_proba(Numbers{x});
  };
  EXPECT_TRUE(close_to(probabilities({{"probability", "logistic"}}, 1), {logistic(-1), logistic(1)}));
  EXPECT_TRUE(close_to(probabilities({{"probability", "softmax"}}, 1), {logistic(-2), logistic(2)}));
  const Record against_rest{{"probability", "logistic"},
                            {"coefficients", matrix_of({{1}, {1}, {2}})},
                            {"classes", int32s({1, 2, 3})}};
  const double sum = 2 * logistic(1) + logistic(2);
  EXPECT_TRUE(
      close_to(probabilities(against_rest, 1), {logistic(1) / sum, logistic(1) / sum, logistic(2) / sum}));
  EXPECT_TRUE(close_to(probabilities(against_rest, -5000), {0.5, 0.5, 0}));
  EXPECT_THROW((void)probabilities({}, 1), InvalidInput);
}

TEST(Linear, RefusesAScoreThatOverflows) {
  const Model model("linear_regressor", {{"coefficients", vector_of({1, 1e200})}});
  EXPECT_NE(error_of<InvalidCell>([&] { return model.predict(Numbers{1, 1e200}); }).find("overflows"),
            std::string::npos);
}

TEST(Linear, RefusesFieldsThatDisagree) {
  const auto refusal = [](const Record& changes) {
    return error_of<InvalidInput>(
        [&] { return Model("linear_classifier", with(threshold_at_zero, changes)); });
  };
  EXPECT_EQ(refusal({{"classes", int32s({7, 7})}}),
            "classes[1]: expected a label that is not already listed, found 7");
  EXPECT_EQ(refusal({{"classes", int32s({1, 2, 3})}}),
            "classes: expected 2 labels, as coefficients gives 1 score, found i32 [3]");
  EXPECT_EQ(refusal({{"coefficients", matrix_of({{1, HUGE_VAL}})}}),
            "coefficients[0, 1]: expected a finite number, found inf");
}

TEST(Svm, EvaluatesEachKernel) {
  const auto value = [](const char* kernel, const Numbers& row) {
    return Model("svm_regressor", {{"kernel", kernel},
                                   {"gamma", 0.5},
                                   {"coef0", -4.0},
                                   {"degree", 2},
                                   {"support_vectors", matrix_of({{3, 4}})},
                                   {"dual_coefficients", matrix_of({{2}})},
                                   {"intercepts", vector_of({1})}})
        .predict(row);
  };
  EXPECT_TRUE(close_to(value("linear", {1, 2}), {2 * 11 + 1}));
  EXPECT_TRUE(close_to(value("polynomial", {1, 2}), {2 * 1.5 * 1.5 + 1}));
  EXPECT_TRUE(close_to(value("rbf", {1, 2}), {2 * std::exp(-4) + 1}));
  EXPECT_TRUE(close_to(value("sigmoid", {1, 2}), {2 * std::tanh(1.5) + 1}));
  EXPECT_TRUE(close_to(value("cosine", {1, 2}), {2 * 11 / (5 * std::sqrt(5)) + 1}));
  EXPECT_TRUE(close_to(value("cosine", {0, 1e-17}), {1}));
}

TEST(Svm, PairsVoteAndACycleGoesToTheFirstClassUnlessTiesAreBroken) {
  const Record cycle{{"kernel", "linear"},
                     {"classes", texts({"a", "b", "c"})},
                     {"support_vectors", matrix_of({{1}, {10}, {100}})},
                     {"support_counts", int64s({1, 1, 1})},
                     {"dual_coefficients", matrix_of({{1, 2, -3}, {4, 5, 6}})},
                     {"intercepts", vector_of({0, 0, 1})}};
  const Numbers row{1};
  EXPECT_TRUE(
      close_to(Model("svm_classifier", with(cycle, {{"decision_shape", "ovo"}})).decision_function(row),
               {21, -296, 651}));
  const auto rank = [](double margin) { return 1 + margin / (3 * (std::abs(margin) + 1)); };
  EXPECT_TRUE(
      close_to(Model("svm_classifier", cycle).decision_function(row), {rank(-275), rank(630), rank(-355)}));
  EXPECT_EQ(Model("svm_classifier", cycle).predict(row), texts({"a"}));
  EXPECT_EQ(Model("svm_classifier", with(cycle, {{"break_ties", true}})).predict(row), texts({"b"}));
}

TEST(Svm, CouplingRecoversProbabilitiesThatThePairsAgreeOn) {
  const Model model(
      "svm_classifier",
      {{"kernel", "linear"},
       {"classes", int32s({0, 1, 2})},
       {"support_vectors", Tensor(Numbers{}, {0, 1})},
       {"support_counts", int64s({0, 0, 0})},
       {"dual_coefficients", Tensor(Numbers{}, {2, 0})},
       {"intercepts", vector_of({std::log(0.5 / 0.3), std::log(0.5 / 0.2), std::log(0.3 / 0.2)})},
       {"platt_slopes", vector_of({-1, -1, -1})},
       {"platt_offsets", vector_of({0, 0, 0})}});
  EXPECT_TRUE(close_to(model.predict_proba(Numbers{1}), {0.5, 0.3, 0.2}, 0.005));
}

const Record line_of_points{{"points", column_of({-1, 1, 1, 4})},
                            {"labels", int64s({1, 0, 2, 2})},
                            {"classes", texts({"a", "b", "c"})}};

TEST(Knn, TiesGoToTheFirstPointAndThenTheFirstClass) {
  const auto label = [](std::size_t k) {
    return Model("knn_classifier", with(line_of_points, {{"neighbors", k}})).predict(Numbers{0});
  };
  EXPECT_EQ(label(1), texts({"b"}));
  EXPECT_EQ(label(2), texts({"a"}));
  EXPECT_EQ(label(99), texts({"c"}));
}

TEST(Knn, WeighsByDistanceUnlessARowIsOnAPoint) {
  const Model model("knn_classifier", with(line_of_points, {{"neighbors", 4}, {"weighting", "distance"}}));
  EXPECT_TRUE(
      close_to(model.predict_proba(column_of({0, 1})), {1 / 3.25, 1 / 3.25, 1.25 / 3.25, 0.5, 0, 0.5}));
}

TEST(Knn, MeasuresByEachMetric) {
  const auto check = [](const char* metric, double to_first, double to_second) {
    const Model model("knn_regressor", {{"points", matrix_of({{4, 4}, {0, 0}})},
                                        {"values", vector_of({0, 1})},
                                        {"neighbors", 2},
                                        {"weighting", "distance"},
                                        {"metric", metric},
                                        {"power", 3.0}});
    EXPECT_TRUE(close_to(model.predict(Numbers{1, 0}), {to_first / (to_first + to_second)})) << metric;
  };
  check("euclidean", 5, 1);
  check("manhattan", 7, 1);
  check("chebyshev", 4, 1);
  check("minkowski", std::cbrt(91), 1);
  check("cosine", 1 - std::sqrt(0.5), 1);
}

TEST(Knn, AsksForTheTypeOfUntypedLabels) {
  const Model model(
      "knn_classifier",
      with(line_of_points, {{"neighbors", 1}, {"classes", {}}, {"untyped_classes", int64s({2, 4, 6})}}));
  EXPECT_FALSE(model.classes());
  EXPECT_NE(error_of<InvalidInput>([&] { return model.predict(Numbers{0}); }).find("--as KNN:TYPE"),
            std::string::npos);
}

TEST(Clusters, KMeansStaysExactFarFromTheOrigin) {
  const Model model("kmeans", {{"centers", column_of({1e9 + 1, 1e9 - 1})}});
  const Tensor rows = column_of({1e9, 1e9 - 0.25});
  EXPECT_EQ(model.predict(rows), int64s({0, 1}));
  EXPECT_EQ(model.transform(rows), matrix_of({{1, 1}, {1.25, 0.75}}));
  EXPECT_EQ(model.score(rows), -1.5625);
  EXPECT_THROW((void)model.predict(Numbers{1e200}), InvalidCell);
}

TEST(Clusters, TheRadiusItselfIsInside) {
  const Tensor rows = matrix_of({{3, 4}, {3, 4.000001}, {1e200, 0}});
  const Tensor origin = matrix_of({{0, 0}});
  EXPECT_EQ(
      Model("mean_shift", {{"centers", origin}, {"cluster_all", false}, {"bandwidth", 5.0}}).predict(rows),
      int64s({0, -1, -1}));
  const Record dbscan{{"core_points", origin}, {"core_labels", int64s({6})}, {"eps", 5.0}};
  EXPECT_EQ(Model("dbscan", dbscan).predict(rows), int64s({6, -1, -1}));
  for (const char* metric : {"euclidean", "cosine"}) {
    const Record no_cores{
        {"core_points", Tensor(Numbers{}, {0, 0})}, {"core_labels", int64s({})}, {"metric", metric}};
    EXPECT_EQ(Model("dbscan", with(dbscan, no_cores)).predict(rows), int64s({-1, -1, -1}));
  }
}

TEST(Pca, WhitensRestoresAndScores) {
  const Record fields{{"components", matrix_of({{0.6, 0.8}})},
                      {"mean", vector_of({1, 2})},
                      {"explained_variance", vector_of({4})}};
  const Model whitened("pca", with(fields, {{"whiten", true}}));
  EXPECT_TRUE(close_to(whitened.transform(Numbers{4, 6}), {2.5}));
  EXPECT_TRUE(close_to(whitened.inverse_transform(Numbers{2.5}), {4, 6}));
  // 5 along the component and 1 across it.
  EXPECT_TRUE(
      close_to(Model("pca", with(fields, {{"noise_variance", 0.25}})).score_samples(Numbers{4.8, 5.4}),
               {-0.5 * (25.0 / 4 + 1 / 0.25) - std::log(2 * std::numbers::pi)}));
  EXPECT_EQ(Model("pca", with(fields, {{"noise_variance", 0.0}})).methods().size(), 2U);
}

TEST(KernelPca, CentresAndDropsTinyEigenvalues) {
  const Model model("kernel_pca", {{"kernel", "linear"},
                                   {"points", column_of({1, 3})},
                                   {"kernel_row_means", vector_of({2, 6})},
                                   {"kernel_mean", 4.0},
                                   {"eigenvectors", matrix_of({{-0.5, 1}, {0.5, 0}})},
                                   {"eigenvalues", vector_of({4, 1e-13})}});
  EXPECT_TRUE(close_to(model.transform(Numbers{5}), {1.5, 0}));
}

TEST(Scalers, ApplyOnlyTheirEnabledStepsAndPassMissingValuesIfAllowed) {
  const Record standard{{"mean", vector_of({1})}, {"scale", vector_of({2})}, {"allow_missing", true}};
  EXPECT_TRUE(close_to(Model("standard_scaler", standard).transform(column_of({5, NAN})), {2, NAN}));
  EXPECT_THROW((void)Model("standard_scaler", standard).transform(column_of({NAN, HUGE_VAL})), InvalidCell);
  EXPECT_TRUE(close_to(Model("standard_scaler", with(standard, {{"with_mean", false}})).transform(Numbers{5}),
                       {2.5}));
  EXPECT_TRUE(close_to(
      Model("standard_scaler", with(standard, {{"with_std", false}})).inverse_transform(Numbers{5}), {6}));
  const Model clipped(
      "min_max_scaler",
      {{"scale", vector_of({2})}, {"offset", vector_of({-1})}, {"range_max", 3.0}, {"clip", true}});
  EXPECT_TRUE(close_to(clipped.transform(column_of({0, 1, 9})), {0, 1, 3}));
  EXPECT_TRUE(close_to(clipped.inverse_transform(Numbers{17}), {9}));
}

TEST(Pca, RefusesInfinityInAFloat32TableOnEveryTarget) {
  const Model model("pca", {{"components", matrix_of({{0.6F, 0.8F}})}, {"mean", vector_of({0, 0})}});
  const auto table_with = [](float cell) {
    return Table(std::vector<Column>{{"a", Tensor(std::vector{cell})}, {"b", Tensor(std::vector{0.0F})}});
  };
  on_every_target([&] {
    // This product is rounded to a float, which shows that the model works in float32.
    EXPECT_EQ(model.transform(table_with(7)).to_doubles(), Numbers{7 * 0.6F});
    EXPECT_THROW((void)model.transform(table_with(std::numeric_limits<float>::infinity())), InvalidCell);
  });
}

TEST(Normalizer, LeavesTinyRowsAloneAndRefusesHugeOnes) {
  const Model model("normalizer", {{"feature_count", 2}});
  EXPECT_EQ(model.transform(matrix_of({{3, -4}, {1e-16, 0}})), matrix_of({{0.6, -0.8}, {1e-16, 0}}));
  EXPECT_THROW((void)model.transform(Numbers{1e200, 0}), InvalidCell);
  EXPECT_TRUE(close_to(
      Model("normalizer", {{"feature_count", 2}, {"norm", "lp"}, {"power", 0.5}}).transform(Numbers{4, -9}),
      {0.16, -0.36}));
}

}  // namespace
}  // namespace modelkeep::testing
