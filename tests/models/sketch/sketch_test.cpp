#include "models/sketch/sketch.h"

#include <gtest/gtest.h>

#include "modelkeep/error.h"
#include "modelkeep/file.h"
#include "modelkeep/inspect.h"
#include "models/kinds.h"
#include "models/sketch/sketchers.h"
#include "support/files.h"

namespace modelkeep::testing {
namespace {

TEST(Sketch, EveryKindHasOne) {
  for (const Kind& kind : all_kinds())
    EXPECT_NE(sketch::find_sketcher(kind.name), nullptr) << "list " << kind.name << " in src/models/sketch";
}

TEST(Sketch, NamesAsManyColumnsAsTheModelGives) {
  std::size_t compared = 0;
  for (const auto& path : fixture_files("portable/v1", ".safetensors")) {
    const Model model = load(path);
    const sketch::Features outputs = sketch::sketch_of(model).outputs;
    const std::optional<std::size_t> width = outputs.width();
    if (!width) continue;
    EXPECT_EQ(width, ModelAccess::signature(model).transformed_width) << path;
    for (std::size_t column = 0; column < std::min<std::size_t>(*width, 100); ++column)
      EXPECT_FALSE(outputs[column].name.empty()) << path;
    ++compared;
  }
  EXPECT_GT(compared, 20U);
}

TEST(Sketch, AVeryLongPipelineDoesNotExhaustTheStack) {
  const Record step{{"kind", "max_abs_scaler"}, {"fields", Record{{"scale", std::vector{1.0}}}}};
  List steps(20'000, step);
  steps.emplace_back(
      Record{{"kind", "linear_regressor"}, {"fields", Record{{"coefficients", std::vector{2.0}}}}});
  const Model model("pipeline", {{"steps", steps}});
  EXPECT_EQ(sketch::sketch_of(model).last_step().figures().bars.at(0).bars.at(0).value, 2.0);
  EXPECT_EQ(summarize(model).at("description"), Value("linear regressor, after max-abs scaler"));
}

TEST(Notes, AreAddedReplacedAndRemovedWithoutTouchingTheFields) {
  const Model plain("linear_regressor", {{"coefficients", std::vector{2.0}}});
  const Model noted = plain.with_notes({{"author", "Ada"}, {"r2", 0.5}, {"draft", true}});
  const Model saved = load(save_to_bytes(noted, {.notes = {{"r2", 0.75}, {"draft", Value()}}}));
  EXPECT_EQ(saved.notes(), (Record{{"author", "Ada"}, {"r2", 0.75}}));
  EXPECT_EQ(summarize(saved).at("notes"), Value(saved.notes()));
  EXPECT_EQ(saved.fields(), plain.fields());
  EXPECT_TRUE(plain.notes().empty());
  EXPECT_THROW((void)plain.with_notes({{"curve", std::vector{1.0}}}), InvalidInput);
}

}  // namespace
}  // namespace modelkeep::testing
