#include "core/fields.h"

#include <cmath>

#include "support/checks.h"

namespace modelkeep {
namespace {

using testing::error_of;

TEST(Error, ReadsAsFileByteFieldProblemAndKeepsTheParts) {
  const CorruptFile error("expected 0 or 1, found 7", {"esn.bin", 78, "reservoirs[0].include_bias"});
  EXPECT_STREQ(error.what(), "esn.bin: byte 78: reservoirs[0].include_bias: expected 0 or 1, found 7");
  EXPECT_EQ(error.place().offset, 78U);
  EXPECT_EQ(error.problem(), "expected 0 or 1, found 7");
}

TEST(Printable, EscapesWhatATerminalWouldObeyAndKeepsOtherText) {
  EXPECT_EQ(printable("größe 模型 \U0001F600"), "größe 模型 \U0001F600");
  EXPECT_EQ(printable("a\x1b[2J\r\n\x7f"), R"(a\x1b[2J\x0d\x0a\x7f)");
  EXPECT_EQ(printable("\xc2\x9b \x9b \xe2\x82"), R"(\xc2\x9b \x9b \xe2\x82)");
  EXPECT_EQ(printable(std::string("\xe2\x80") + "\xae"), R"(\xe2\x80\xae)");
}

TEST(Fields, NamesAWrongValueByItsWholePath) {
  const Record record{{"layers", List{Record{{"rate", 0.5}}, Record{{"rate", 0.0}}}}};
  Fields fields(record);
  const Range unit{.low = 0, .high = 1, .open_low = true};
  const std::vector<Fields*> layers = fields.records("layers");
  EXPECT_EQ(layers[0]->number("rate", unit), 0.5);
  EXPECT_EQ(error_of<InvalidInput>([&] { return layers[1]->number("rate", unit); }),
            "layers[1].rate: expected a number in (0, 1], found 0");
}

TEST(Fields, RefusesNanNegativeCountsAndWrongShapes) {
  const Record record{{"nan", double{NAN}}, {"count", -1}, {"weights", std::vector<double>{1, 2}}};
  Fields fields(record);
  EXPECT_EQ(error_of([&] { return fields.number("nan", Range::finite()); }),
            "nan: expected a finite number, found nan");
  EXPECT_EQ(error_of([&] { return fields.count("count"); }), "count: expected a whole number >= 0, found -1");
  EXPECT_EQ(error_of([&] { return fields.tensor("weights", DType::f64, {any_extent, 2}); }),
            "weights: expected f64 [any, 2], found f64 [2]");
  EXPECT_EQ(error_of([&] { return fields.flag("absent"); }),
            "absent: expected true or false, found no such field");
}

TEST(Fields, TreatsAnUnknownFieldOrChoiceAsANewerFormat) {
  const Record record{{"metric", "cosine"}, {"inner", Record{{"known", 1}, {"novel", 2}}}};
  Fields fields(record);
  EXPECT_EQ(error_of<UnsupportedFormat>([&] { return fields.choice("metric", {"euclidean", "manhattan"}); }),
            "metric: expected euclidean or manhattan, found \"cosine\"");
  fields.record("inner").count("known");
  EXPECT_EQ(error_of<UnsupportedFormat>([&] { fields.finish(); }),
            "inner.novel: not a field that this release of modelkeep knows here");
}

}  // namespace
}  // namespace modelkeep
