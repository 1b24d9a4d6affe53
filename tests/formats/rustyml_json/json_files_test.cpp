// The rules for opening the JSON of RustyML 0.8 to 0.12. tests/python/test_rustyml_old_files.py checks the
// answers.

#include <fmt/format.h>

#include "core/text.h"
#include "formats/rustyml/from_parameters.h"
#include "formats/rustyml/helpers.h"
#include "modelkeep/sequential.h"

namespace modelkeep::testing {
namespace {

std::string json_of(const std::string& name) {
  return read_text(fixture_path("rustyml_old/" + name + ".json"));
}

Model open_json(const std::string& json, const LoadOptions& options = {}) {
  return load(bytes_of(json), options);
}

std::string edited(std::string json, std::string_view from, std::string_view to) {
  return json.replace(json.find(from), from.size(), to);
}

TEST(RustymlJson, TakesTheNewestReleaseThatHasTheKeys) {
  for (const auto& [name, release] :
       std::vector<std::pair<std::string, std::string>>{{"0.8/PCA-2", "0.10"},
                                                        {"0.11/PCA-2", "0.11"},
                                                        {"0.12/PCA-2", "0.12"},
                                                        {"0.8/KMeans-0", "0.11"},
                                                        {"0.8/LinearRegression-0", "0.12"},
                                                        {"0.8/network-mlp", "0.11"},
                                                        {"0.12/network-mlp", "0.12"}}) {
    EXPECT_EQ(origin_of(open_json(json_of(name)), "version"), release) << name;
  }
}

TEST(RustymlJson, RefusesAStatedReleaseOrTypeThatDoesNotFit) {
  const auto refusal = [](const std::string& name, const LoadOptions& options) {
    return error_of<StructureMismatch>([&] { return open_json(json_of(name), options); });
  };
  EXPECT_TRUE(mentions(refusal("0.8/KMeans-0", {.version = "0.12"}), "found the layout of 0.11"));
  EXPECT_TRUE(mentions(refusal("0.12/KMeans-0", {.version = "0.14"}), "found the layout of 0.12"));
  EXPECT_TRUE(mentions(refusal("0.11/network-gru", {.version = "0.8"}), "found the layout of 0.11"));
  EXPECT_TRUE(mentions(refusal("0.12/KMeans-0", {.type = "PCA"}), "found a KMeans"));
  EXPECT_TRUE(
      mentions(error_of<StructureMismatch>([] { return load(crate_file("PCA-0"), {.version = "0.12"}); }),
               "found the layout of 0.14"));
}

TEST(RustymlJson, AsksForTheReleaseOfAnLstmThatFitsTwo) {
  const std::string json = json_of("0.11/network-lstm");
  EXPECT_TRUE(
      mentions(error_of<StructureMismatch>([&] { return open_json(json); }), "--from rustyml:RELEASE"));
  EXPECT_EQ(origin_of(open_json(json, {.version = "0.9.1"}), "version"), "0.9");
}

/// Projects a row (x) to x times the two eigenvectors' first entries, 3 and 5, before any scaling.
std::string kernel_pca_with(std::string_view keys) {
  return fmt::format(R"({{"kernel": "Linear", "n_components": 2,
      "x_fit": {{"v": 1, "dim": [2, 1], "data": [1.0, -1.0]}},
      "eigenvalues": {{"v": 1, "dim": [2], "data": [4.0, 1e-14]}},
      "eigenvectors": {{"v": 1, "dim": [2, 2], "data": [3.0, 5.0, 0.0, 0.0]}}, {}}})",
                     keys);
}

TEST(RustymlJson, ScalesATinyEigenvalueAsEachReleaseDid) {
  const auto projects_to = [](const Model& model, const std::vector<double>& expected) {
    const Model migrated = load(as_rustyml(model));
    EXPECT_TRUE(all_close(model.transform(matrix(1, {1})).to_doubles(), expected, 1e-12));
    EXPECT_TRUE(all_close(migrated.transform(matrix(1, {1})).to_doubles(), expected, 1e-12));
  };
  const std::string zeros = R"({"v": 1, "dim": [2], "data": [0.0, 0.0]})";
  projects_to(open_json(kernel_pca_with(R"("total_mean": 0.0, "row_means": )" + zeros)), {3, 5});
  const std::string later = kernel_pca_with(
      R"("eigen_solver": "Dense", "n_samples": 2, "n_features": 1, "kernel_all_mean": 0.0, "kernel_row_means": )" +
      zeros);
  EXPECT_TRUE(
      mentions(error_of<StructureMismatch>([&] { return open_json(later); }), "--from rustyml:RELEASE"));
  projects_to(open_json(later, {.version = "0.11"}), {1.5, 5e7});
  projects_to(open_json(later, {.version = "0.12"}), {1.5, 0});
}

TEST(RustymlJson, MigratesIntegerLabelsOnlyWithTheirType) {
  const std::string json = json_of("0.12/KNN-0");
  EXPECT_TRUE(
      mentions(error_of<UnsupportedFormat>([&] { return as_rustyml(open_json(json)); }), "such as KNN:i32"));
  const Model typed = open_json(json, {.type = "KNN:i16"});
  EXPECT_EQ(typed.classes()->dtype(), DType::i16);
  EXPECT_EQ(load(as_rustyml(typed), {.type = "KNN:i16"}).classes(), typed.classes());
  for (const std::string type : {"KNN:u32", "KNN:i8", "KNN:String", "KNN:bool"})
    EXPECT_THROW((void)open_json(json, {.type = type}), StructureMismatch) << type;
}

TEST(RustymlJson, LoadsIntoASequentialOnce) {
  const auto path = fixture_path("rustyml_old/0.11/network-lstm.json");
  const std::string architecture =
      R"({"input_shape": [3, 2], "layers": [{"type": "LSTM", "activation": "Linear"},
                                                                         {"type": "Dense", "activation": "Tanh"}]})";
  Sequential network({3, 2});
  network.add("LSTM", {{"activation", "Linear"}});
  network.add("Dense", {{"activation", "Tanh"}});
  network.load_weights(path, {.version = "0.11"});
  const Tensor rows = matrix(6, {1, 2, 3, -1, 0.5, 0});
  EXPECT_EQ(network.model().predict(rows),
            load(path, {.version = "0.11", .architecture = architecture}).predict(rows));
  // Its LSTM now has the activation Tanh, which a second upgrade would apply twice.
  EXPECT_THROW(network.load_weights(path, {.version = "0.11"}), StructureMismatch);
}

TEST(RustymlJson, IsNeverWritten) {
  const ScratchFolder folder;
  const Model model = open_json(json_of("0.11/KMeans-0"));
  EXPECT_TRUE(
      mentions(error_of<UnsupportedFormat>([&] { return as_rustyml(model, "0.11"); }), "does not write it"));
  save(model, folder / "new.bin", {.durable = false, .sidecar = true});
  EXPECT_EQ(read_text(folder / "new.bin.version"), "rustyml-0.17");
  EXPECT_EQ(load(folder / "new.bin").fields().at("centers"), model.fields().at("centers"));
}

TEST(RustymlJson, OpensASettingThatLaterReleasesRefuse) {
  const Model model = open_json(edited(json_of("0.8/KMeans-0"), "\"tol\": 0.0001", "\"tol\": 0.0"));
  EXPECT_EQ(load(as_rustyml(model)).fields().at("centers"), model.fields().at("centers"));
}

TEST(RustymlJson, NamesTheKeyThatIsWrong) {
  const auto error_after = [](const std::string& name, std::string_view from, std::string_view to) {
    return error_of<CorruptFile>([&] { return open_json(edited(json_of(name), from, to)); });
  };
  EXPECT_TRUE(
      mentions(error_after("0.12/KMeans-0", "\"tol\"", "\"extra\": 1, \"tol\""), "extra: no release has"));
  EXPECT_TRUE(mentions(error_after("0.12/KMeans-0", "\"tol\"", "\"Tol\""), "tol: the key is missing"));
  EXPECT_TRUE(mentions(error_after("0.12/KMeans-0", "\"data\": [", "\"data\": [1.0,"),
                       "centroids: expected 6 items, found 7"));
  EXPECT_TRUE(
      mentions(error_after("0.12/KMeans-0", "\"dim\": [", "\"dim\": [99999999999,"), "centroids: expected"));
  EXPECT_TRUE(
      mentions(error_after("0.12/DecisionTree-3", "\"feature_index\": ", "\"feature_index\": 7"), "feature"));
  EXPECT_TRUE(mentions(error_after("0.11/network-mlp", "\"bias\": [", "\"bias\": [[1.0],"),
                       "bias: expected 1 item, found 4"));
  EXPECT_TRUE(
      mentions(error_after("0.11/network-mlp", "\"type\": \"Dense\"", "\"type\": \"LSTM\""), "layers[0]"));
  EXPECT_TRUE(mentions(error_after("0.11/network-mlp", "\n}", ""), "cut off"));
}

TEST(RustymlJson, ReadsDeepTreesUpToItsLimit) {
  const auto forest_of_depth = [](int depth) {
    std::string tree;
    for (int level = 0; level < depth; ++level)
      tree += R"({"Internal": {"feature": 0, "threshold": 0.5, "left": {"Leaf": {"size": 1}}, "right": )";
    tree += R"({"Leaf": {"size": 1}})" + std::string(2 * static_cast<std::size_t>(depth), '}');
    return R"({"trees": [)" + tree +
           R"(], "n_estimators": 1, "max_samples": 2, "max_depth": 999, "random_state": null, "n_features": 1, "sample_size": 2})";
  };
  EXPECT_EQ(open_json(forest_of_depth(500)).fields().at("feature").tensor().size(), 1001U);
  EXPECT_TRUE(
      mentions(error_of<UnsupportedFormat>([&] { return open_json(forest_of_depth(600)); }), "1024 deep"));
}

}  // namespace
}  // namespace modelkeep::testing
