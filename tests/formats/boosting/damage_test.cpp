#include <gmock/gmock.h>

#include "core/text.h"
#include "modelkeep/file.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep {
namespace {

using testing::error_of;
using testing::fixture_path;
using ::testing::HasSubstr;

struct Outcome {
  std::optional<Model> model;
  std::string error;
  bool warned = false;
};

Outcome try_to_load(std::string_view file) {
  Outcome outcome;
  try {
    outcome.model =
        load(bytes_of(file), {.work = {.on_warning = [&](std::string_view) { outcome.warned = true; }}});
  } catch (const Error& error) {
    outcome.error = error.what();
  }
  return outcome;
}

/// The error for a fixture in which the first `from` has become `to`.
template <class Expected>
std::string error_after(const char* fixture, std::string_view from, std::string_view to) {
  std::string file = testing::read_text(fixture_path(fixture));
  file.replace(file.find(from), from.size(), to);
  return error_of<Expected>([&] { return load(bytes_of(file)); });
}

TEST(XgboostFiles, NoPrefixOpens) {
  for (const char* name : {"0.82/binary_logistic.model", "0.90/count_poisson.model", "0.90/linear.model",
                           "1.0.2/binary_logistic.model", "1.0.2/binary_logistic.snapshot",
                           "1.3.3/dart.model", "3.2.0/binary_logistic.json", "3.2.0/named.ubj"}) {
    const std::string file = testing::read_text(fixture_path("xgboost") / name);
    ASSERT_TRUE(try_to_load(file).model) << name;
    for (std::size_t size = 0; size < file.size(); ++size) {
      const Outcome outcome = try_to_load(file.substr(0, size));
      // A few bytes can be a whole unfitted model of RustyML, which has no header. Loading warns of that.
      if (size <= 20 && outcome.warned) continue;
      ASSERT_FALSE(outcome.model) << name << " cut to " << size;
      ASSERT_THAT(outcome.error, HasSubstr(size >= 64 ? "cut off" : "")) << name << " cut to " << size;
    }
  }
}

// What follows the trees matters only for the names of categories. LightGBM's C library stops after the
// parameters, so a file cut exactly there is a whole one without names.
TEST(LightgbmFiles, APrefixIsRefusedOrWarnsOrIsTheSameModel) {
  for (const char* name : {"2.0.12/named.txt", "2.0.2/binary.txt", "4.7.0/named.txt", "4.7.0/binary.txt"}) {
    const std::string file = testing::read_text(fixture_path("lightgbm") / name);
    const Model whole = load(bytes_of(file));
    for (std::size_t size = 0; size < file.size(); ++size) {
      const std::string prefix = file.substr(0, size);
      const Outcome outcome = try_to_load(prefix);
      if (!outcome.model || outcome.model->fields() == whole.fields()) continue;
      const bool ends_as_from_c =
          prefix.substr(0, prefix.find_last_not_of('\n') + 1).ends_with("end of parameters");
      ASSERT_TRUE(outcome.warned || ends_as_from_c) << name << " cut to " << size;
      ASSERT_EQ(outcome.model->fields(), load(bytes_of(file), {.type = "codes"}).fields());
    }
  }
}

TEST(XgboostFiles, NamesWhatIsUnknownOrDamaged) {
  const char* json = "xgboost/3.2.0/binary_logistic.json";
  EXPECT_EQ(
      error_after<UnsupportedFormat>(json, "binary:logistic", "binary:focal"),
      "objective: modelkeep does not know how the objective \"binary:focal\" turns scores into answers");
  EXPECT_THAT(error_after<UnsupportedFormat>(json, "[3,2,0]", "[4,0,0]"),
              HasSubstr("XGBoost 4.0 saved this"));
  EXPECT_THAT(error_after<UnsupportedFormat>(json, "\"gbtree\"", "\"gbnet\""),
              HasSubstr("gbtree, dart or gblinear"));
  EXPECT_EQ(error_after<CorruptFile>(json, "\"left_children\":[1,", "\"left_children\":[0,"),
            "trees[0]: node 0 is reached twice, so this is no tree");
  EXPECT_THAT(error_after<CorruptFile>(json, "\"left_children\":[1,", "\"left_children\":["),
              HasSubstr("learner.gradient_booster.model.trees[0].left_children: expected "));
  EXPECT_THAT(error_after<CorruptFile>(json, "\"num_class\":\"0\"", "\"num_class\":\"2000000000\""),
              HasSubstr("num_class: a file of this size cannot hold"));
  EXPECT_THAT(error_after<UnsupportedFormat>("xgboost/0.82/binary_logistic.model", "logistic", "logistix"),
              HasSubstr("\"binary:logistix\""));
}

TEST(LightgbmFiles, NamesWhatIsUnknownOrDamaged) {
  const char* text = "lightgbm/4.7.0/binary.txt";
  EXPECT_THAT(error_after<UnsupportedFormat>(text, "objective=binary", "objective=focal"),
              HasSubstr("\"focal sigmoid"));
  EXPECT_THAT(error_after<UnsupportedFormat>("lightgbm/3.3.5/poisson.txt", "=poisson", "=poisson sqrt"),
              HasSubstr("\"poisson sqrt\""));
  EXPECT_EQ(error_after<UnsupportedFormat>(text, "version=v4", "version=v5"),
            "version: expected v2, v3 or v4, found \"v5\"");
  EXPECT_THAT(error_after<CorruptFile>(text, "\nthreshold=", "\nthreshold=x"),
              HasSubstr("trees[0].threshold: expected a number, found \"x"));
  EXPECT_THAT(error_after<CorruptFile>(text, "Tree=1", "Tree=2"),
              HasSubstr("trees[1].Tree: expected 1, found 2"));
  EXPECT_THAT(error_after<CorruptFile>(text, "tree_sizes=", "tree_sizes=9 "),
              HasSubstr("tree_sizes: expected 2 items"));
  EXPECT_THAT(
      error_after<StructureMismatch>(text, "pandas_categorical:null", R"(pandas_categorical:[["a"]])"),
      HasSubstr("they fit none"));
  EXPECT_THAT(error_after<UnsupportedFormat>("lightgbm/4.7.0/named.txt", "\"small\"", "7"),
              HasSubstr("pandas_categorical[0]: expected only text or only numbers"));
}

}  // namespace
}  // namespace modelkeep
