#include <gtest/gtest.h>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "api/probes.h"
#include "modelkeep/file.h"
#include "modelkeep/model.h"
#include "support/checks.h"
#include "support/models.h"

namespace modelkeep {
namespace {

using testing::error_of;
using Numbers = std::vector<double>;
using Positions = std::vector<std::int64_t>;
using Texts = std::vector<std::string>;

constexpr double missing = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t widest = (1 << 24) + (1 << 20);

Record step(const char* kind, Record fields) { return {{"kind", kind}, {"fields", std::move(fields)}}; }
Record part(Record entry, const Positions& columns) { return entry.set("columns", columns); }
Record with(Record record, const char* name, Value value) { return record.set(name, std::move(value)); }
Record chain(List steps) { return {{"steps", std::move(steps)}}; }
Record encoder(Record column) { return {{"columns", List{std::move(column)}}}; }
Record linear(const Numbers& weights) { return step("linear_regressor", {{"coefficients", weights}}); }
Record first_of(std::int64_t width) { return {{"feature_count", width}, {"columns", Positions{0}}}; }

Record a_reservoir() { return testing::models_of_every_kind().at("v1/esn.safetensors").fields(); }

Record colours() { return {{"categories", Texts{"red", "blue"}}, {"codes", Numbers{0, 1}}, {"width", 2}}; }
Record text_imputer() {
  return {{"fill", Numbers{missing}},
          {"text_columns", Positions{0}},
          {"text_fill", Texts{"blue"}},
          {"columns", Positions{0}}};
}

/// 10 for red or 20 for blue, plus size + size²; a missing colour is blue and a missing size is 3.
Record priced_by_colour_and_size() {
  const Record colour = chain(
      {step("imputer", text_imputer()), step("one_hot_encoder", encoder(with(colours(), "unknown", -1.0)))});
  const Record size = chain(
      {step("imputer", {{"fill", Numbers{3}}, {"columns", Positions{0}}}),
       step("polynomial_features", {{"feature_count", 1}, {"max_degree", 2}, {"include_bias", false}})});
  const List parts = {part(step("pipeline", colour), {2}), part(step("pipeline", size), {0})};
  return with(
      chain({step("column_transformer", {{"feature_count", 3}, {"parts", parts}}), linear({10, 20, 1, 1})}),
      "inputs", Texts{"size", "note", "colour"});
}

Table four_rows() {
  return Table({{"colour", Tensor(Texts{"red", "", "green", "blue"}), {false, true, false, false}},
                {"size", Tensor(Numbers{1, 2, 4, missing})}});
}

TEST(Pipeline, RunsTextAndGapsThroughNestedSteps) {
  const Model model = load(save_to_bytes(Model("pipeline", priced_by_colour_and_size())));
  Texts warnings;
  const Tensor prices =
      model.predict(four_rows(), {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }});
  EXPECT_EQ(prices.to_doubles(), (Numbers{12, 26, 20, 32}));
  EXPECT_EQ(warnings,
            Texts{R"(column "colour": 1 of 4 rows had a category not seen in training, such as "green")"});
  EXPECT_EQ(model.inputs().columns[1].type, ColumnType::unused);
  EXPECT_EQ(model.inputs().columns[2].type, ColumnType::text);
}

TEST(Pipeline, JoinsBlocksInOrderAndReportsTheEarliestBadCell) {
  const Model model(
      "pipeline",
      chain({step("column_selector", {{"feature_count", 2}, {"columns", Positions{1}}}), linear({2})}));
  constexpr std::size_t count = 10'000;
  std::vector<float> cells;
  Numbers doubled;
  for (std::size_t row = 0; row < count; ++row) {
    cells.insert(cells.end(), {0, static_cast<float>(row)});
    doubled.push_back(2 * static_cast<double>(row));
  }
  EXPECT_EQ(model.predict(TensorView(cells, {count, 2}), {.threads = 4}).to_doubles(), doubled);
  cells[(2 * 7000) + 1] = cells[(2 * 9000) + 1] = std::numeric_limits<float>::infinity();
  try {
    (void)model.predict(TensorView(cells, {count, 2}), {.threads = 4});
    FAIL() << "nothing was thrown";
  } catch (const InvalidCell& error) {
    EXPECT_EQ(error.row(), 7000U);
    EXPECT_EQ(error.column(), 1U);
  }
}

TEST(Pipeline, GivesTextOnlyIfEveryOutputIsText) {
  EXPECT_EQ(Model("imputer", text_imputer()).transform(Table({four_rows().at("colour")})),
            Tensor(Texts{"red", "blue", "green", "blue"}, {4, 1}));
  const Model mixed("imputer", with(text_imputer(), "indicators", Positions{0}));
  EXPECT_TRUE(mixed.methods().empty());
  const Model verbose("imputer", with(with(text_imputer(), "text_fill", Texts{std::string(1 << 20, 'x')}),
                                      "columns", Positions(5)));
  EXPECT_EQ(error_of([&] { return verbose.transform(Table({four_rows().at("colour")})); }),
            "a row of the output holds more than 4 MiB of text");
}

Record nested(int depth) {
  Record fields = chain({linear({1})});
  while (--depth > 0) fields = chain({step("pipeline", fields)});
  return fields;
}

Record widened_again_and_again() {
  const Record wide = with(with(colours(), "categories", Numbers{0, 1}), "width", widest);
  List steps;
  for (int i = 0; i < 9; ++i) {
    steps.emplace_back(step("one_hot_encoder", encoder(wide)));
    steps.emplace_back(step("column_selector", first_of(widest)));
  }
  return chain(steps);
}

TEST(Pipeline, RefusesWrongFieldsByName) {
  struct Case {
    const char* kind;
    Record fields;
    const char* message;
  };
  const auto side_by_side = [](List parts) {
    return Record{{"feature_count", 1}, {"parts", std::move(parts)}};
  };
  const Record text_part = part(step("imputer", text_imputer()), {0});
  const std::vector<Case> cases = {
      {"pipeline", chain({}), "steps: expected at least one step"},
      {"pipeline", chain({linear({1}), linear({1})}), "steps[1]: the step before this one has no transform"},
      {"pipeline", chain({step("column_selector", first_of(1)), linear({1, 2})}),
       "steps[1]: takes 2 columns"},
      {"pipeline", chain({step("imputer", text_imputer()), linear({1})}),
       "steps[1]: takes numbers in column 0"},
      {"pipeline", chain({step("record", {})}),
       R"(steps[0].kind: a model of kind "record" cannot be a step)"},
      {"pipeline", chain({step("esn", a_reservoir())}),
       R"(steps[0].kind: a model of kind "esn" cannot be a step)"},
      {"pipeline", chain({step("oracle", {})}), R"(steps[0].kind: "oracle" is not a kind)"},
      {"pipeline", chain({step("kmeans", {})}), "steps[0].fields: "},
      {"pipeline", chain({step("column_selector", with(first_of(1), "x", 1))}),
       "steps[0].fields.x: not a field"},
      {"pipeline", chain({step("normalizer", {{"feature_count", widest + 1}})}),
       "than the limit of 17825792"},
      {"pipeline", nested(33), "steps nest deeper than the limit of 32"},
      {"pipeline", widened_again_and_again(), "add up to more than the limit of 134217728"},
      {"column_selector", with(first_of(2), "columns", Positions{2}),
       "columns: expected columns from 0 to 1"},
      {"column_selector", first_of(widest + 1), "feature_count: expected a whole number from 1 to 17825792"},
      {"column_transformer", side_by_side({part(linear({1}), {0})}),
       "parts[0].kind: this model has no transform"},
      {"column_transformer", side_by_side({part(text_part, {0, 0})}), "parts[0].columns: expected i64 [1]"},
      {"column_transformer", side_by_side({with(text_part, "weight", 2.0)}),
       "weight: text cannot be weighted"},
      {"column_transformer", side_by_side({text_part, part(step("column_selector", first_of(1)), {0})}),
       "parts[1].columns: column 0 is taken both as text and as numbers"},
      {"imputer", with(text_imputer(), "text_fill", Texts{}), "text_fill: expected text [1]"},
      {"one_hot_encoder", encoder(with(colours(), "codes", Numbers{0, 2})),
       "codes: expected -1 or a whole number"},
      {"one_hot_encoder", encoder(with(colours(), "missing", missing)),
       "missing: expected -1 or a whole number"},
      {"one_hot_encoder", encoder(with(colours(), "categories", Texts{"a", "a"})),
       "expected distinct categories"},
      {"one_hot_encoder", encoder(with(colours(), "categories", Numbers{0, -0.0})),
       "expected distinct categories"},
      {"polynomial_features",
       {{"feature_count", 100}, {"max_degree", 9}},
       "max_degree: more columns than the limit"},
  };
  for (const Case& one : cases) {
    const std::string message = error_of([&] { return Model(one.kind, one.fields); });
    EXPECT_NE(message.find(one.message), std::string::npos) << message << "\nlacks: " << one.message;
  }
  EXPECT_EQ(load(save_to_bytes(Model("pipeline", nested(32)))).predict(Numbers{5}).to_doubles(), Numbers{5});
}

Record sound_probes() {
  return {{"rows", Tensor(Numbers{1, 0, 0, missing, 0, missing}, {2, 3})},
          {"texts", Texts{"red"}},
          {"outputs", Record{{"predict", Numbers{12, 32 + 1e-9}}}},
          {"tolerance", 1e-9}};
}

std::size_t replay(const Record& probes) {
  return replay_probes(Model("pipeline", with(priced_by_colour_and_size(), "probes", probes)));
}

TEST(Probes, AreReplayedWithinTheirTolerance) {
  EXPECT_EQ(replay(sound_probes()), 2U);
  EXPECT_EQ(replay_probes(Model("pipeline", priced_by_colour_and_size())), 0U);
  EXPECT_EQ(replay_probes(Model("record", {{"probes", "a user's own field"}})), 0U);
}

TEST(Probes, ADifferenceOrAMalformedFieldIsCorruption) {
  const std::vector<std::pair<Record, const char*>> cases = {
      {with(sound_probes(), "outputs", Record{{"predict", Numbers{12, 32.001}}}),
       "probes.outputs.predict: the model gives 32 for probe row 1, where its source gave 32.001"},
      {with(sound_probes(), "outputs", Record{{"predict", Numbers{12, missing}}}), "where its source gave"},
      {with(sound_probes(), "outputs", Record{{"predict", Numbers{12}}}),
       "predict: expected 2 rows of 1 value"},
      {with(sound_probes(), "outputs", Record{{"transform", Numbers{12}}}),
       "probes: this pipeline model has no"},
      {with(sound_probes(), "outputs", Record{}), "probes.outputs: there is no output to compare"},
      {with(sound_probes(), "texts", Texts{}), "probes.rows: expected a position in texts, found 0"},
      {with(sound_probes(), "rows", Tensor(Numbers(195), {65, 3})), "probes.rows: expected 1 to 64 rows"},
      {with(sound_probes(), "tolerance", 1.0), "probes.tolerance: expected a number in [0, 0.01]"},
  };
  for (const auto& one : cases) {
    const std::string message = error_of<CorruptFile>([&] { return replay(one.first); });
    EXPECT_NE(message.find(one.second), std::string::npos) << message << "\nlacks: " << one.second;
  }
}

}  // namespace
}  // namespace modelkeep
