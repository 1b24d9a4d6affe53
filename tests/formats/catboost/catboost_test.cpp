#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "core/text.h"
#include "formats/catboost/flat_buffer.h"
#include "formats/catboost/saved_model.h"
#include "kernels/every_target.h"
#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"
#include "support/models.h"

namespace modelkeep::testing {
namespace {

using ::testing::EndsWith;
using ::testing::HasSubstr;

std::filesystem::path newest(std::string_view name) { return fixture_path("catboost/1.2.10") / name; }
std::filesystem::path beside(std::filesystem::path path, const char* extension) {
  return path.replace_extension(extension);
}

void append_labels(const Value& value, std::vector<std::string>& labels) {
  if (value.type() == ValueType::list) {
    for (const Value& item : value.list()) append_labels(item, labels);
  } else if (value.type() == ValueType::text) {
    labels.push_back(value.text());
  } else {
    const bool is_flag = value.type() == ValueType::boolean;
    labels.push_back(element_text(
        is_flag ? Tensor(std::vector{value.boolean()}) : Tensor(std::vector{value.number()}), 0));
  }
}

void expect_answers(const Model& model, const std::filesystem::path& path) {
  const Table rows = CsvReader(beside(path, ".csv"), {.columns = model.inputs().columns}).rest();
  const Value answers = read_json(beside(path, ".answers.json"));
  for (const auto& [method, expected] : answers.record()) {
    SCOPED_TRACE(method);
    const Tensor found = model.run(method, rows);
    if (method == "decision_function") {
      EXPECT_EQ(found.to_doubles(), flatten_numbers(expected));
    } else if (method == "predict" && model.classes()) {
      std::vector<std::string> labels;
      append_labels(expected, labels);
      ASSERT_EQ(found.size(), labels.size());
      for (std::size_t i = 0; i < labels.size(); ++i) EXPECT_EQ(element_text(found, i), labels[i]);
    } else {
      EXPECT_TRUE(all_close(found.to_doubles(), flatten_numbers(expected), 1e-12));
    }
  }
}

/// The message for a frozen file in which the first `old_text` has been replaced.
template <class Expected>
std::string error_after(std::string_view name, std::string_view old_text, std::string_view new_text) {
  std::string text = read_text(newest(name));
  text.replace(text.find(old_text), old_text.size(), new_text);
  return error_of<Expected>([&] { return load(bytes_of(text)); });
}

/// The message for a frozen file whose content has been changed after reading.
template <class Change>
std::string error_with(std::string_view name, const Change& change) {
  const Bytes bytes = read_bytes(newest(name));
  catboost::SavedModel saved = catboost::read_cbm(bytes);
  change(saved);
  return error_of([&] { return to_model(std::move(saved)); });
}

TEST(CatBoostFile, GivesTheAnswersOfTheReleaseThatWroteIt) {
  for (const auto& rows : fixture_files("catboost", ".csv")) {
    SCOPED_TRACE(rows);
    const Model model = load(beside(rows, ".cbm"));
    on_every_target([&] { expect_answers(model, rows); });
    expect_answers(load(save_to_bytes(model)), rows);
  }
}

TEST(CatBoostFile, IsTheSameModelInJson) {
  std::size_t compared = 0;
  for (const auto& path : fixture_files("catboost", ".csv")) {
    if (!exists(beside(path, ".json"))) continue;
    Record expected = load(beside(path, ".cbm")).fields();
    // Older releases leave the columns' names out of their JSON.
    if (path.parent_path().filename() != "1.2.10") expected.erase("inputs");
    EXPECT_EQ(load(beside(path, ".json")).fields(), expected) << path;
    ++compared;
  }
  EXPECT_GE(compared, 5U);
}

TEST(CatBoostFile, FixturesCoverEveryCtrTypeThatACpuTrainsAndEveryPartOfACombination) {
  std::set<catboost::CtrType> types;
  std::array<bool, 3> parts{};
  for (const char* name : {"every_ctr.cbm", "combinations.cbm"}) {
    const Bytes bytes = read_bytes(newest(name));
    for (const catboost::Ctr& ctr : catboost::read_cbm(bytes).ctrs) {
      types.insert(ctr.base.type);
      parts[0] |= ctr.base.category_features.size() > 1;
      parts[1] |= !ctr.base.float_tests.empty();
      parts[2] |= !ctr.base.one_hot_tests.empty();
    }
  }
  EXPECT_EQ(types.size(), 4U);
  EXPECT_THAT(parts, ::testing::Each(true));
}

TEST(CatBoostFile, RefusesTextAndEmbeddingFeaturesByName) {
  EXPECT_THAT(
      error_of<UnsupportedFormat>([] { return load(newest("text_features.cbm")); }),
      EndsWith(R"(column "review" is one of CatBoost's text features, which modelkeep does not run)"));
  EXPECT_THAT(error_of<UnsupportedFormat>([] { return load(newest("embedding_features.cbm")); }),
              HasSubstr(R"(column "review" is one of CatBoost's embedding features)"));
}

TEST(CatBoostFile, RefusesWhatItDoesNotKnow) {
  EXPECT_THAT(error_after<UnsupportedFormat>("poisson.cbm", "Model_v1", "Model_v2"),
              HasSubstr("format_version"));
  EXPECT_THAT(error_after<UnsupportedFormat>("binary.cbm", "provider_v1", "provider_v2"), HasSubstr("parts"));
  EXPECT_THAT(
      error_after<UnsupportedFormat>("binary.json", R"("ctr_type":"Borders")", R"("ctr_type":"Median")"),
      HasSubstr("features_info.ctrs[0].ctr_type: expected"));
  const auto unknown_loss = [](catboost::SavedModel& saved) {
    saved.info = {};
    saved.info.add("params", std::string_view(R"({"loss_function": {"type": "Gamma"}})"));
  };
  EXPECT_EQ(error_with("poisson.cbm", unknown_loss),
            R"(loss_function: the loss "Gamma" is unknown, so nothing tells what the scores mean)");
}

TEST(CatBoostFile, RefusesJsonThatHasLostATable) {
  EXPECT_THAT(error_of<UnsupportedFormat>([] { return load(newest("several_targets.lossy.json")); }),
              EndsWith("save the model as .cbm"));
}

TEST(CatBoostFile, RefusesJsonWhoseSplitsDisagreeWithItsFeatures) {
  EXPECT_THAT(error_after<CorruptFile>("binary.json", "1134866413", "1134866414"),
              HasSubstr("of features_info, as its split_index says"));
}

TEST(CatBoostFile, IsRefusedWhereverItIsCutOffAndIfBytesFollow) {
  for (const auto& [name, step] : {std::pair("binary.cbm", 31U), std::pair("binary.json", 211U)}) {
    const Bytes bytes = read_bytes(newest(name));
    for (std::size_t size = 20; size < bytes.size(); size += step)
      EXPECT_THROW((void)load(std::span(bytes).first(size)), CorruptFile) << name << size;
  }
  Bytes longer = read_bytes(newest("binary.cbm"));
  longer.emplace_back();
  EXPECT_THROW((void)load(longer), CorruptFile);
}

TEST(CatBoostFile, WithADamagedByteIsRefusedOrRuns) {
  for (const char* name : {"every_ctr.cbm", "one_against_all.cbm"}) {
    const Bytes bytes = read_bytes(newest(name));
    std::size_t refused = 0;
    for (std::size_t at = 4; at < bytes.size(); at += 23) {
      Bytes damaged = bytes;
      damaged[at] ^= std::byte{0x81};
      try {
        const Model model = load(damaged);
        if (const auto rows = rows_for(model, 9)) (void)model.predict(*rows);
      } catch (const CorruptFile&) {
        ++refused;
      } catch (const UnsupportedFormat&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, 20U);
  }
}

TEST(CatBoostFile, NamesThePartsThatDoNotFitTogether) {
  using Saved = catboost::SavedModel;
  EXPECT_THAT(error_with("poisson.cbm", [](Saved& saved) { saved.trees.splits[2] = 1000; }),
              HasSubstr("trees: a split uses test 1000, but the features have"));
  EXPECT_THAT(error_with("poisson.cbm", [](Saved& saved) { saved.float_features[0].column = 1 << 30; }),
              HasSubstr("features: expected a column from 0 to 1048575"));
  EXPECT_EQ(error_with("poisson.cbm", [](Saved& saved) { saved.float_features[0].column = 1; }),
            "features: two are in column 1");
  EXPECT_EQ(error_with("binary.cbm", [](Saved& saved) { saved.tables.clear(); }),
            "ctrs[0]: the file has no table for this CTR");
  EXPECT_THAT(error_with("binary.cbm", [](Saved& saved) { saved.ctrs[0].target_border = 5; }),
              HasSubstr("the target border 5, but its table counts 2 classes"));
  const auto lead_past_the_rows = [](Saved& saved) {
    saved.tables.begin()->second.buckets = {};
    saved.tables.begin()->second.entries = {{.key = 1, .row = 999}};
  };
  EXPECT_THAT(error_with("binary.cbm", lead_past_the_rows), HasSubstr("a key leads to row 999"));
  EXPECT_EQ(error_with("one_against_all.cbm", [](Saved& saved) { saved.trees.steps[0].if_passed = 999; }),
            "trees[0]: a step leads out of the tree");
}

TEST(CatBoostFile, CannotGrowByUsingItsBytesManyTimes) {
  const auto share_one_leaf = [](catboost::SavedModel& saved) {
    saved.trees.leaf_values.resize(3);
    std::ranges::fill(saved.trees.leaf_offsets, 0);
  };
  EXPECT_THAT(error_with("one_against_all.cbm", share_one_leaf), EndsWith("a leaf has no values of its own"));

  const Bytes bytes = read_bytes(newest("poisson.cbm"));
  catboost::FlatBuffer buffer({&bytes[8], bytes.size() - 8}, 8);
  const catboost::FlatTable trees = buffer.root("").table({1, "trees"});
  const auto read_again_and_again = [&] {
    for (int time = 0; time < 1000; ++time) (void)trees.vector<double>({8, "leaf_values"});
  };
  EXPECT_THAT(error_of<CorruptFile>(read_again_and_again),
              EndsWith("trees.leaf_values: too many fields share the same bytes"));
}

}  // namespace
}  // namespace modelkeep::testing
