#include <algorithm>
#include <set>

#include "core/text.h"
#include "formats/rustyml/from_parameters.h"
#include "formats/rustyml/helpers.h"

namespace modelkeep::testing {
namespace {

/// A file that RustyML wrote, with what it said about it.
struct Case {
  std::string release;
  Record facts;
  Bytes bytes;

  [[nodiscard]] const std::string& type() const { return facts.at("type").text(); }
  [[nodiscard]] std::string bare_type() const { return type().substr(0, type().find(':')); }
  [[nodiscard]] bool fitted() const { return facts.contains("answers"); }
  [[nodiscard]] Model open() const { return load(bytes, {.version = release, .type = type()}); }
};

template <class Check>
void for_each_case(Check check) {
  static const std::vector<Case> cases = [] {
    std::vector<Case> all;
    for (const std::string release : {"0.13", "0.14", "0.17"}) {
      const auto folder = fixture_path("rustyml/" + release + ".0");
      const Value listed = read_json(folder / "cases.json");
      for (const Value& facts : listed.list()) {
        all.push_back({release, facts.record(), read_bytes(folder / facts.record().at("file").text())});
      }
    }
    return all;
  }();
  for (const Case& item : cases) {
    SCOPED_TRACE(item.release + " " + item.facts.at("file").text());
    check(item);
  }
}

Tensor matrix_of(const Value& rows) { return matrix(rows.list()[0].list().size(), flatten_numbers(rows)); }

void expect_labels(const Tensor& found, const List& expected) {
  ASSERT_EQ(found.shape(), Shape{expected.size()});
  for (std::size_t row = 0; row < expected.size(); ++row) {
    const Value& label = expected[row];
    EXPECT_EQ(element_text(found, row), label.type() == ValueType::text ? label.text() : value_text(label));
  }
}

/// Compares one method with RustyML's, where 0.13 differs as docs/formats/rustyml.md says.
void expect_answer(const Case& item, const Model& model, std::string method) {
  const Record& answers = item.facts.at("answers").record();
  const Value& answer = answers.at(method);
  const Tensor rows =
      matrix_of(method == "inverse_transform" ? answers.at("transform") : item.facts.at("rows"));
  if (item.bare_type() == "KNN") return expect_labels(model.predict(rows), answer.list());

  std::vector<double> expected = flatten_numbers(answer);
  if (item.release == "0.13" && item.type() == "IsolationForest") {
    method = "score_samples";
    for (double& score : expected) score = -score;
  }
  if (item.release == "0.13" && item.type() == "MeanShift") {
    std::ranges::replace(expected, static_cast<double>(model.fields().at("centers").tensor().shape()[0]), -1);
  }
  std::vector<double> found = method == "score"
                                  ? std::vector{model.score(rows, flatten_numbers(item.facts.at("targets")))}
                                  : model.run(method, rows).to_doubles();
  if (item.type() == "LogisticRegression" && method == "predict_proba") {
    for (std::size_t row = 0; row < expected.size(); ++row) found[row] = found[(2 * row) + 1];
    found.resize(expected.size());
  }
  EXPECT_TRUE(all_close(found, expected, 1e-9)) << method;
}

/// JSON does not keep apart signed and unsigned integers.
bool same_setting(const Value& found, const Value& expected) {
  if (found.type() == ValueType::tensor) return found.tensor().to_doubles() == flatten_numbers(expected);
  if (found.type() != ValueType::record) return value_text(found) == value_text(expected);
  return std::ranges::all_of(expected.record(), [&](const Field& part) {
    return same_setting(found.record().at(part.name), part.value);
  });
}

TEST(RustymlFixtures, CoverAllEighteenTypesFittedAndNot) {
  std::set<std::pair<std::string, bool>> seen;
  for_each_case([&](const Case& item) { seen.emplace(item.bare_type(), item.fitted()); });
  EXPECT_EQ(seen.size(), 36U);
}

TEST(RustymlFixtures, AnswerAsTheCrateDid) {
  for_each_case([](const Case& item) {
    const Model model = item.open();
    if (!item.fitted()) {
      EXPECT_TRUE(model.methods().empty());
      return;
    }
    for (const Field& answer : item.facts.at("answers").record()) expect_answer(item, model, answer.name);
  });
}

TEST(RustymlFixtures, AreRecognisedWithNoHint) {
  for_each_case([](const Case& item) {
    try {
      EXPECT_TRUE(origin_of(load(item.bytes), "type").starts_with(item.bare_type()));
    } catch (const StructureMismatch& error) {
      EXPECT_FALSE(item.fitted()) << error.what();
      EXPECT_TRUE(mentions(error.what(), "--as " + item.bare_type()));
    }
  });
}

TEST(RustymlFixtures, AreSavedBackByteForByte) {
  for_each_case([](const Case& item) {
    for (const Model& model : {item.open(), load(item.bytes, {.type = item.bare_type()})}) {
      EXPECT_EQ(as_rustyml(model), item.bytes);
      EXPECT_EQ(as_rustyml(load(save_to_bytes(model))), item.bytes);
    }
  });
}

TEST(RustymlFixtures, ShowTheirSettings) {
  const std::set<std::string> kept_as_fields = {"k",     "weighting_strategy", "metric",       "kernel",
                                                "order", "feature_range",      "is_classifier"};
  for_each_case([&](const Case& item) {
    const Model model = item.open();
    const Value* training = model.fields().find("training");
    for (const Field& setting : item.facts.at("settings").record()) {
      const bool unknown_to_release =
          item.release == "0.13" && (setting.name == "n_init" || setting.name == "contamination");
      if (setting.value.is_null() || unknown_to_release || kept_as_fields.contains(setting.name)) continue;
      const Value& found =
          (model.fields().contains(setting.name) ? model.fields() : training->record()).at(setting.name);
      EXPECT_TRUE(same_setting(found, setting.value)) << setting.name;
    }
  });
}

TEST(RustymlFixtures, AnswerTheSameWithoutOriginAndTraining) {
  for_each_case([](const Case& item) {
    if (!item.fitted()) return;
    const Model model = item.open();
    Record fields = model.fields();
    fields.erase("origin");
    fields.erase("training");
    const Model reloaded = load(as_rustyml({model.kind(), fields}, item.release),
                                {.version = item.release, .type = item.type()});
    for (const Field& answer : item.facts.at("answers").record()) expect_answer(item, reloaded, answer.name);
  });
}

TEST(RustymlFixtures, OfTheOldestReleaseMigrateWithTheirAnswers) {
  for_each_case([](const Case& item) {
    if (item.release != "0.13") return;
    const Model migrated = load(as_rustyml(item.open(), "0.14"), {.version = "0.14", .type = item.type()});
    if (!item.fitted()) return;
    for (const Field& answer : item.facts.at("answers").record()) {
      if (item.type() != "SVC" || answer.name != "predict") expect_answer(item, migrated, answer.name);
    }
    // Only these two lose something on the way: unused settings, and the class -1.
    const bool normal_solver = item.type() == "LinearRegression" &&
                               item.facts.at("settings").record().at("solver").text() == "Normal";
    if (!normal_solver && item.type() != "SVC") {
      EXPECT_EQ(as_rustyml(migrated, "0.13"), item.bytes);
    }
  });
}

TEST(RustymlFixtures, AreRefusedWhenCutShortOrExtended) {
  for_each_case([](const Case& item) {
    if (item.release != "0.14" || !item.facts.at("file").text().ends_with("-1.bin")) return;
    const LoadOptions options{.format = "rustyml", .version = "0.14", .type = item.type()};
    for (std::size_t size = 1; size < item.bytes.size();
         size += size < 40 || size + 40 > item.bytes.size() ? 1 : 13) {
      EXPECT_THROW((void)load(std::span(item.bytes).first(size), options), Error) << size;
    }
    Bytes extended = item.bytes;
    extended.push_back(std::byte{0});
    EXPECT_TRUE(mentions(error_of<CorruptFile>([&] { return load(extended, options); }),
                         "expected the end of the file, found 1 more byte"));
  });
}

TEST(RustymlFixtures, WithAChangedByteAreRefusedOrKeptExactly) {
  for_each_case([](const Case& item) {
    if (item.release != "0.14" || !item.facts.at("file").text().ends_with("-1.bin")) return;
    for (std::size_t at = 0; at < item.bytes.size(); at += at < 40 || at + 40 > item.bytes.size() ? 1 : 5) {
      for (const std::byte flip : {std::byte{0x01}, std::byte{0x80}}) {
        Bytes changed = item.bytes;
        changed[at] ^= flip;
        std::optional<Model> model;
        try {
          model = load(changed, {.format = "rustyml", .type = item.type()});
        } catch (const Error&) {
          continue;
        }
        EXPECT_EQ(as_rustyml(*model), changed) << "byte " << at;
      }
    }
  });
}

}  // namespace
}  // namespace modelkeep::testing
