#include <cmath>
#include <random>

#include "core/numbers.h"
#include "formats/rustyml/from_parameters.h"
#include "formats/rustyml/helpers.h"

namespace modelkeep::testing {
namespace {

Model built(const std::string& type, const Record& changes = {}) {
  for (const Built& item : models_from_parameters()) {
    if (item.type == type) return {item.model.kind(), with(item.model.fields(), changes)};
  }
  throw std::invalid_argument(type);
}

std::string warnings_of_saving(const Model& model, const std::string& release = "") {
  Warnings warnings;
  (void)save_to_bytes(model, {.format = "rustyml", .version = release, .work = warnings.work()});
  return warnings.text;
}

std::string refused_field(const Model& model, const std::string& release = "") {
  try {
    (void)as_rustyml(model, release);
  } catch (const UnsupportedFormat& error) {
    return error.place().field;
  }
  return "nothing was refused";
}

TEST(RustymlWriting, KeepsTheAnswersOfModelsBuiltFromParameters) {
  const Tensor rows = sample_rows();
  for (const auto& [type, model] : models_from_parameters()) {
    SCOPED_TRACE(type);
    const Bytes bytes = as_rustyml(model);
    EXPECT_TRUE(type.starts_with(origin_of(load(bytes), "type")));
    const Model loaded = load(bytes, {.type = type});
    for (const std::string& method : model.methods()) {
      // The softmax model's score is doubled, to give the same probabilities.
      const bool doubled = type == "LogisticRegression" && method == "decision_function";
      if (method == "score" || method == "inverse_transform" || doubled) continue;
      const Tensor expected = model.run(method, rows);
      if (expected.dtype() == DType::text) {
        EXPECT_EQ(loaded.run(method, rows), expected);
      } else {
        EXPECT_TRUE(all_close(loaded.run(method, rows).to_doubles(), expected.to_doubles(), 1e-14)) << method;
      }
    }
  }
}

TEST(RustymlWriting, HoldsAnUnfittedModelOfEveryKind) {
  for (const Built& item : models_from_parameters()) {
    const Model unfitted(item.model.kind(), {});
    const std::string type = item.type == "LogisticRegression" ? "LinearSVC" : item.type;
    EXPECT_TRUE(load(as_rustyml(unfitted), {.type = type}).methods().empty()) << type;
  }
}

TEST(RustymlWriting, RefusesByNameWhatTheCrateCannotHold) {
  const Tensor three_rows = matrix(2, {1, 2, 3, 4, 5, 6});
  const Tensor names(std::vector<std::string>{"no", "yes"});
  const std::vector<std::pair<std::string, Model>> cases = {
      {"coefficients", built("LinearRegression", {{"coefficients", three_rows}, {"intercepts", {}}})},
      {"classes", built("LinearSVC",
                        {{"coefficients", three_rows}, {"intercepts", {}}, {"classes", int64s({0, 1, 2})}})},
      {"classes", built("LogisticRegression", {{"classes", names}})},
      {"classes", built("SVC", {{"classes", int64s({1, 0})}})},
      {"platt_slopes", built("SVC", {{"platt_slopes", reals({1})}, {"platt_offsets", reals({0})}})},
      {"classes", built("LDA", {{"classes", int64s({0, 1, std::int64_t{1} << 40})}})},
      {"classes", built("LDA", {{"classes", reals({0, 0.5, 1})}})},
      {"probability", built("LDA", {{"probability", "logistic"}})},
      {"metric", built("KNN:String", {{"metric", "chebyshev"}})},
      {"tie", built("KNN:String", {{"tie", "last"}})},
      {"classes", built("KNN:String", {{"classes", reals({0, 1})}})},
      {"classes", built("DecisionTree", {{"classes", int64s({1, 2})}})},
      {"leaf_values", {"tree_regressor", with(small_tree(), {{"leaf_values", three_rows}})}},
      {"aggregation",
       {"tree_regressor", with(small_tree(), {{"leaf_values", reals({1, 2, 3})}, {"aggregation", "sum"}})}},
      {"roots",
       {"tree_regressor",
        {{"feature_count", 1},
         {"roots", int32s({0, 1})},
         {"feature", int32s({-1, -1})},
         {"threshold", reals({0, 0})},
         {"left", int32s({-1, -1})},
         {"right", int32s({-1, -1})},
         {"leaf_values", reals({1, 2})}}}},
      {"path_constant", built("IsolationForest", {{"path_constant", "logarithmic"}})},
      {"whiten", built("PCA", {{"whiten", true}, {"explained_variance", reals({2})}})},
      {"clip", built("MaxAbsScaler", {{"clip", true}})},
  };
  for (const auto& [field, model] : cases) EXPECT_EQ(refused_field(model), field) << model.kind();

  EXPECT_EQ(refused_field(built("IsolationForest"), "0.13"), "offset");
  EXPECT_EQ(refused_field(load(crate_file("LDA-0")), "0.13"), "mean");
  EXPECT_EQ(refused_field(load(crate_file("SVC-0")), "0.13"), "classes");
  EXPECT_EQ(error_of([] { return as_rustyml(built("Normalizer"), "0.13"); }),
            "RustyML 0.13 has no type for a normalizer model");
}

TEST(RustymlWriting, TakesOnlyTheSettingsOfAnotherLibraryThatFit) {
  const Record training{
      {"max_iter", 77}, {"tol", 0.0}, {"n_init", "auto"}, {"labels", int32s({2, 0})}, {"init", "k-means++"}};
  const Model loaded = load(as_rustyml(built("KMeans", {{"training", training}})));
  const Record& saved = loaded.fields().at("training").record();
  EXPECT_EQ(saved.at("max_iter").integer(), 77);
  EXPECT_EQ(saved.at("tol").number(), 1e-4);
  EXPECT_EQ(saved.at("labels").tensor(), int64s({2, 0}));
}

TEST(RustymlWriting, WarnsOfWhatTheFileGoesWithout) {
  const Model named = built(
      "StandardScaler", {{"allow_missing", true}, {"inputs", Tensor(std::vector<std::string>{"a", "b"})}});
  EXPECT_EQ(warnings_of_saving(named),
            "RustyML's StandardScaler has no place for allow_missing or inputs; the file goes without\n");
  EXPECT_TRUE(mentions(warnings_of_saving(built("LogisticRegression")), "exactly on the boundary"));
  EXPECT_EQ(warnings_of_saving(load(crate_file("LogisticRegression-0"))), "");
}

TEST(RustymlWriting, GivesABinaryDiscriminantTwoScores) {
  for (const char* probability : {"logistic", "softmax"}) {
    const Model binary("linear_discriminant",
                       with(built("LinearSVC").fields(), {{"probability", probability}}));
    const Model loaded = load(as_rustyml(binary));
    EXPECT_TRUE(all_close(loaded.predict_proba(sample_rows()).to_doubles(),
                          binary.predict_proba(sample_rows()).to_doubles(), 1e-14));
    EXPECT_TRUE(mentions(warnings_of_saving(binary), "two columns"));
  }
}

TEST(RustymlWriting, MovesThresholdsToWhereFloat32RoundingSplits) {
  std::mt19937_64 random(5);
  for (int trial = 0; trial < 100; ++trial) {
    const double drawn = trial == 0 ? 0 : std::normal_distribution<double>(0, 100)(random);
    const double threshold = trial % 2 == 0 ? static_cast<float>(drawn) : drawn;
    std::vector<double> rows;
    const auto nearest = static_cast<float>(threshold);
    for (const float neighbor : {std::nextafter(nearest, -1e9F), nearest, std::nextafter(nearest, 1e9F)}) {
      const double halfway = (double{nearest} + neighbor) / 2;
      rows.insert(rows.end(),
                  {std::nextafter(halfway, -infinity), 0, halfway, 0, std::nextafter(halfway, infinity), 0});
    }
    const Record nodes = with(small_tree(), {{"threshold", reals({threshold, -1, 0, 0, 0})},
                                             {"float32_inputs", true},
                                             {"comparison", trial % 4 < 2 ? "<" : "<="}});
    const Model tree("tree_regressor", with(nodes, {{"leaf_values", reals({1, 2, 3})}}));
    EXPECT_EQ(load(as_rustyml(tree)).predict(matrix(2, rows)), tree.predict(matrix(2, rows))) << threshold;
    const Model forest = built("IsolationForest", nodes);
    EXPECT_EQ(load(as_rustyml(forest)).score_samples(matrix(2, rows)), forest.score_samples(matrix(2, rows)))
        << threshold;
  }
}

TEST(RustymlWriting, SaysWhatAMigrationChanges) {
  const std::vector<std::pair<std::string, std::string>> notes = {
      {"SVC-0", "predicts 0 where 0.13 predicted -1"},
      {"LDA-0", "overall_mean is written as zeros"},
      {"IsolationForest-0", "offset -0.5"},
      {"MeanShift-0", "Gaussian kernel"},
      {"LinearRegression-0", "are dropped"}};
  for (const auto& [name, note] : notes) {
    const Model model = load(crate_file(name, "0.13"), {.version = "0.13"});
    EXPECT_TRUE(mentions(warnings_of_saving(model, "0.14"), note));
    EXPECT_EQ(warnings_of_saving(model), "") << name;
  }
}

}  // namespace
}  // namespace modelkeep::testing
