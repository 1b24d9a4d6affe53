#include <limits>
#include <numeric>

#include "formats/rustyml/from_parameters.h"
#include "formats/rustyml/helpers.h"
#include "formats/rustyml/postcard.h"
#include "formats/rustyml/tree_wires.h"

namespace modelkeep::testing {
namespace {

Bytes bytes_from(std::initializer_list<int> values) {
  Bytes bytes;
  for (const int value : values) bytes.push_back(static_cast<std::byte>(value));
  return bytes;
}

std::string error_after_change(const std::string& file, std::size_t at, int value) {
  Bytes bytes = read_bytes(crate_file(file));
  bytes.at(at) = static_cast<std::byte>(value);
  return error_of<CorruptFile>([&] { return load(bytes, {.type = file.substr(0, file.find('-'))}); });
}

std::string warnings_of(const std::filesystem::path& path, const std::string& version = "") {
  Warnings warnings;
  (void)load(path, {.version = version, .work = warnings.work()});
  return warnings.text;
}

TEST(Postcard, ReadsOnlyTheVarintsThatTheCrateWrites) {
  const auto read = [](std::initializer_list<int> values) {
    const Bytes bytes = bytes_from(values);
    ByteReader in(bytes);
    return postcard::read_varint(in, "k");
  };
  EXPECT_EQ(read({0xAC, 0x02}), 300U);
  EXPECT_EQ(read({255, 255, 255, 255, 255, 255, 255, 255, 255, 1}), postcard::max_u64);
  EXPECT_EQ(error_of([&] { return read({0x80, 0}); }),
            "byte 0: k: expected an integer in its shortest form, found padding");
  EXPECT_TRUE(
      mentions(error_of([&] { return read({255, 255, 255, 255, 255, 255, 255, 255, 255, 2}); }), "64 bits"));
  EXPECT_TRUE(mentions(error_of([&] { return read({0x80}); }), "cut off"));
}

TEST(RustymlReading, PrintsCategoriesAsRustDoes) {
  const std::vector<std::pair<double, std::string>> keys = {
      {1, "1"},
      {2.5, "2.5"},
      {-0.0, "-0"},
      {1e-6, "0.000001"},
      {-120, "-120"},
      {0.25, "0.25"},
      {1e23, "100000000000000000000000"},
      {-std::numeric_limits<double>::infinity(), "-inf"}};
  for (const auto& [value, key] : keys) EXPECT_EQ(rustyml::category_key(value), key);
}

TEST(RustymlReading, ListsTheTypesOfAnAmbiguousFile) {
  const Bytes bytes = bytes_from({1, 0, 0, 0, 0, 0});
  EXPECT_EQ(error_of<StructureMismatch>([&] { return load(bytes); }),
            "the bytes fit 2 RustyML types; say which with --as KNN or --as StandardScaler (the `type` "
            "option of load)");
  EXPECT_EQ(load(bytes, {.type = "standardscaler"}).kind(), "standard_scaler");
}

TEST(RustymlReading, NamesTheClosestTypeAndWhereItFailed) {
  Bytes bytes = read_bytes(crate_file("KMeans-0"));
  bytes.resize(40);
  EXPECT_EQ(error_of<CorruptFile>([&] { return load(bytes); }),
            "byte 18: centroids: the file is cut off: expected 9 items of 8 bytes, found 22 bytes "
            "(no type fits; the closest is the KMeans of RustyML 0.14)");
  const Bytes noise = bytes_from({0xEE, 0xFF, 3, 0xC1, 9, 0x7F, 0xA0, 0xB2, 5, 0xDD, 0x11, 0x99, 0xFE, 4});
  EXPECT_TRUE(mentions(error_of<UnsupportedFormat>([&] { return load(noise); }),
                       "not a model of any format that modelkeep reads; the closest is"));
}

TEST(RustymlReading, RefusesAStatedTypeThatDoesNotFit) {
  const auto error_as = [](const std::string& type) {
    return error_of([&] { return load(crate_file("LinearSVC-0"), {.type = type}); });
  };
  // RustyML itself loads this file as a LogisticRegression.
  EXPECT_TRUE(mentions(error_as("LogisticRegression"),
                       "the file is no LogisticRegression, but opens with --as LinearSVC"));
  EXPECT_TRUE(mentions(error_as("Forest"), "LinearRegression, LogisticRegression"));
  EXPECT_TRUE(mentions(error_as("KNN:f64"), "a KNN label type"));
  EXPECT_TRUE(mentions(error_as("PCA:i32"), "found \"PCA:i32\""));
}

TEST(RustymlReading, RefusesAStatedReleaseThatDoesNotFit) {
  const auto error_from = [](const std::filesystem::path& path, const std::string& version) {
    return error_of([&] { return load(path, {.version = version}); });
  };
  EXPECT_TRUE(mentions(error_from(crate_file("KMeans-0", "0.13"), "0.17"), "found the layout of 0.13"));
  EXPECT_TRUE(mentions(error_from(crate_file("Normalizer-0"), "0.13"), "found the layout of 0.14"));
  EXPECT_TRUE(mentions(error_from(crate_file("PCA-0"), "0.18"), "a RustyML release from 0.8 to 0.17"));
}

TEST(RustymlReading, FindsTheReleaseWhereTheBytesShowIt) {
  for (const std::string name : {"LinearRegression-0", "KMeans-0", "LDA-0", "IsolationForest-0"}) {
    EXPECT_EQ(origin_of(load(crate_file(name, "0.13")), "version"), "0.13") << name;
    EXPECT_EQ(origin_of(load(crate_file(name, "0.17")), "version"), "0.14") << name;
  }
  EXPECT_EQ(origin_of(load(crate_file("MeanShift-4", "0.13")), "version"), "0.13");
}

TEST(RustymlReading, WarnsOnlyWhereTheReleaseChangesAnswers) {
  const auto svc = crate_file("SVC-0", "0.13");
  EXPECT_TRUE(mentions(warnings_of(svc), "assuming RustyML 0.14"));
  EXPECT_EQ(*load(svc).classes(), reals({0, 1}));
  EXPECT_EQ(*load(svc, {.version = "0.13.0"}).classes(), reals({-1, 1}));
  EXPECT_EQ(warnings_of(svc, "0.13"), "");
  EXPECT_EQ(warnings_of(crate_file("LogisticRegression-0", "0.13")), "");
  EXPECT_TRUE(mentions(warnings_of(crate_file("IsolationForest-0", "0.13")), "cannot be recovered"));
  EXPECT_TRUE(mentions(warnings_of(crate_file("MeanShift-4", "0.13")), "labels it -1"));
}

TEST(RustymlReading, WarnsOfAMeanShiftThatFitsBothReleases) {
  const ScratchFolder folder;
  const Record training{{"labels", int64s({0, -1, 0})}};
  save(Model(
           "mean_shift",
           {{"centers", matrix(1, {2})}, {"cluster_all", false}, {"bandwidth", 1.0}, {"training", training}}),
       folder / "one.bin");
  EXPECT_TRUE(mentions(warnings_of(folder / "one.bin"), "fits two releases"));
  EXPECT_EQ(warnings_of(folder / "one.bin", "0.14"), "");
  EXPECT_EQ(warnings_of(crate_file("MeanShift-1")), "");
}

TEST(RustymlReading, OpensAMeanShiftWhoseClusterAllWasSetAfterTheFit) {
  const Record training{{"labels", int64s({0, -1, 1, 1})}};
  const Model fitted(
      "mean_shift",
      {{"centers", matrix(1, {2, 9})}, {"cluster_all", false}, {"bandwidth", 1.0}, {"training", training}});
  for (const std::string release : {"0.13", "0.14"}) {
    Bytes bytes = as_rustyml(fitted, release);
    // After bandwidth, max_iter 300, tol and bin_seeding.
    bytes.at(8 + 2 + 8 + 1) = std::byte{1};
    const Model model = load(bytes);
    EXPECT_EQ(origin_of(model, "version"), release);
    EXPECT_EQ(model.fields().at("training").record().at("labels"), training.at("labels"));
    EXPECT_EQ(model.predict(reals({50})), int64s({1}));
    EXPECT_EQ(as_rustyml(model), bytes);
  }
}

TEST(RustymlReading, AsksForTheTypeOfIntegerLabels) {
  const Model open = load(crate_file("KNN-0"));
  EXPECT_TRUE(mentions(error_of([&] { return open.predict(reals({0, 0, 0})); }), "--as KNN:TYPE"));
  EXPECT_EQ(load(crate_file("KNN-1")).classes()->dtype(), DType::text);

  const Model typed = load(crate_file("KNN-0"), {.type = "KNN:i32"});
  const Bytes portable = save_to_bytes(open);
  EXPECT_EQ(load(portable, {.type = "KNN:i32"}).classes(), typed.classes());
  for (const std::string type : {"KNN:String", "KNN:u8", "KNN:bool"})
    EXPECT_THROW((void)load(portable, {.type = type}), StructureMismatch) << type;
}

TEST(RustymlReading, RefusesALabelTypeThatTheBytesRuleOut) {
  for (const auto& [file, type] : std::vector<std::pair<std::string, std::string>>{{"KNN-0", "KNN:String"},
                                                                                   {"KNN-0", "KNN:bool"},
                                                                                   {"KNN-1", "KNN:i32"},
                                                                                   {"KNN-1", "KNN:char"},
                                                                                   {"KNN-2", "KNN:u32"},
                                                                                   {"KNN-4", "KNN:usize"}}) {
    const std::string error = error_of<StructureMismatch>(
        [&, file = file, type = type] { return load(crate_file(file), {.type = type}); });
    EXPECT_TRUE(mentions(error, "label_map")) << file << " " << type;
  }
}

TEST(RustymlReading, RefusesBadValuesWhereTheyStand) {
  EXPECT_EQ(
      error_after_change("DecisionTree-0", 3, 9),
      "byte 3: root.feature: expected an index below 3, found 9 (read as the DecisionTree of RustyML 0.14)");
  EXPECT_TRUE(mentions(error_after_change("IsolationForest-0", 3, 3),
                       "byte 3: trees.feature: expected an index below 3, found 3"));
  EXPECT_TRUE(mentions(error_after_change("DecisionTree-0", 13, 0), "byte 13: root.left: expected a value"));
  EXPECT_TRUE(mentions(error_after_change("KMeans-0", 0, 4),
                       "centroids: expected 4 groups, as the earlier fields have, found 3"));
  EXPECT_TRUE(
      mentions(error_after_change("KMeans-0", 94, 6), "labels: expected values from 0 and below 3, found 3"));
  EXPECT_TRUE(mentions(error_after_change("KNN-0", 587, 3), "byte 582: labels[1]"));
  EXPECT_TRUE(mentions(error_after_change("MaxAbsScaler-0-unfitted", 2, 5),
                       "byte 2: n_samples_seen: expected no value, since max_abs is not fitted"));
}

TEST(RustymlReading, RefusesAHugeCountWithoutAllocating) {
  const Bytes bytes =
      bytes_from({1, 1, 255, 255, 255, 255, 255, 255, 255, 15, 255, 255, 255, 255, 255, 255, 255, 15, 0});
  EXPECT_TRUE(mentions(error_of<CorruptFile>([&] { return load(bytes); }), "cut off"));
}

/// Each split has a leaf on one side and the next split on the other.
Record chain(std::int32_t depth, const char* deep_side, const char* leaf_side) {
  std::vector<std::int32_t> feature;
  std::vector<std::int32_t> deep;
  std::vector<std::int32_t> shallow;
  for (std::int32_t level = 0; level < depth; ++level) {
    feature.insert(feature.end(), {0, -1});
    deep.insert(deep.end(), {(2 * level) + 2, -1});
    shallow.insert(shallow.end(), {(2 * level) + 1, -1});
  }
  for (auto* column : {&feature, &deep, &shallow}) column->push_back(-1);
  return {{"feature_count", 1},
          {"roots", int32s({0})},
          {"threshold", reals(std::vector<double>(feature.size()))},
          {"feature", int32s(feature)},
          {deep_side, int32s(deep)},
          {leaf_side, int32s(shallow)}};
}

TEST(RustymlReading, TakesTreesOfAnyDepth) {
  constexpr std::int32_t depth = 200'000;
  std::vector<double> values(depth + 1);
  std::iota(values.begin(), values.end(), 0.0);
  const Tensor rows = matrix(1, {-1, 1});
  for (const Record& nodes : {chain(depth, "left", "right"), chain(depth, "right", "left")}) {
    const Model tree("tree_regressor", with(nodes, {{"leaf_values", reals(values)}}));
    EXPECT_EQ(load(as_rustyml(tree)).predict(rows), tree.predict(rows));
    const Model forest("isolation_forest",
                       with(nodes, {{"leaf_sizes", int64s(std::vector<std::int64_t>(depth + 1, 1))},
                                    {"sample_size", depth},
                                    {"offset", -0.5}}));
    EXPECT_EQ(load(as_rustyml(forest)).score_samples(rows), forest.score_samples(rows));
  }
}

TEST(RustymlReading, OwnsTheArrayOfALargeFile) {
  std::vector<double> values(300'000);
  std::iota(values.begin(), values.end(), 0.0);
  const Model built("kmeans", {{"centers", matrix(3, values)}});
  const Model loaded = [&] {
    const ScratchFolder folder;
    save(built, folder / "large.bin", {.durable = false});
    return load(folder / "large.bin");
  }();
  EXPECT_EQ(loaded.fields().at("centers"), built.fields().at("centers"));
}

}  // namespace
}  // namespace modelkeep::testing
