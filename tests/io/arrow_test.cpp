// The streams of the real libraries are read in tests/python/test_tables.py. These are the cases that they do
// not make: odd offsets, broken arrays and failing streams.

#include "modelkeep/arrow.h"

#include <cerrno>

#include "modelkeep/csv.h"
#include "support/arrow_streams.h"
#include "support/checks.h"

namespace modelkeep {
namespace {

using testing::buffer_of;
using testing::HandMadeArray;
using testing::HandMadeStream;

std::string read_column(HandMadeArray array) {
  HandMadeStream stream(std::move(array));
  return to_csv(ArrowReader(stream.get(), {}).next(), false);
}

std::string arrow_refusal(const HandMadeArray& array) {
  return testing::error_of<InvalidInput>([&] { return read_column(array); });
}

HandMadeArray two_words() {
  return {"u", 2, {{}, buffer_of<std::int32_t>({0, 2, 5}), {'a', 'b', 'c', 'd', 'e'}}};
}

TEST(ArrowReader, HonoursTheOffsetInValuesAndInNulls) {
  EXPECT_EQ(read_column({"s", 3, {{0b1011}, buffer_of<std::int16_t>({9, -1, 7, 2})}, 1}), "-1\nnan\n2\n");
  EXPECT_EQ(read_column({"b", 2, {{}, {0, 0b10}}, 8}), read_column({"b", 2, {{}, {0b10}}}));
  EXPECT_EQ(read_column({"d:9,2,32", 1, {{}, buffer_of<std::int32_t>({5, -110})}, 1}), "-1.1\n");
}

TEST(ArrowReader, NeverLooksUpTheValueUnderANull) {
  EXPECT_EQ(read_column({"c", 3, {{0b101}, buffer_of<std::int8_t>({1, -77, 0})}, 0, {two_words()}}),
            "cde\n\"\"\nab\n");
}

TEST(ArrowReader, RefusesArraysThatPointOutsideThemselves) {
  const std::string malformed = "column \"x\": the Arrow array is malformed: ";
  EXPECT_EQ(arrow_refusal({"c", 1, {{}, {2}}, 0, {two_words()}}),
            malformed + "a value lies outside its dictionary");
  EXPECT_EQ(arrow_refusal({"c", 1, {{}, buffer_of<std::int8_t>({-1})}, 0, {two_words()}}),
            malformed + "a value lies outside its dictionary");
  EXPECT_EQ(arrow_refusal({"u", 1, {{}, buffer_of<std::int32_t>({2, 1}), {'a', 'b'}}}),
            malformed + "a text has a wrong offset");
  const std::vector<char> sizes = buffer_of<std::int64_t>({13});
  EXPECT_EQ(
      arrow_refusal({"vu", 1, {{}, buffer_of<std::int32_t>({13, 0, 0, 1}), std::vector<char>(13), sizes}}),
      malformed + "a text lies outside its buffer");
  EXPECT_EQ(arrow_refusal({"g", 1, {{}}}), malformed + "it lacks a buffer");
  EXPECT_EQ(arrow_refusal({"tdD", 0, {{}, {}}}),
            "column \"x\": expected numbers or text, found dates or times");
}

TEST(ArrowReader, KeepsAChunkAliveForAsLongAsItsNumbersAreUsed) {
  HandMadeStream stream({"g", 1, {{}, buffer_of<double>({1.5})}});
  Table table = ArrowReader(stream.get(), {}).next();
  EXPECT_EQ(stream.unreleased(), 1);
  EXPECT_EQ(to_csv(table), "x\n1.5\n");
  table = {};
  EXPECT_EQ(stream.unreleased(), 0);
  EXPECT_EQ(testing::error_of<InvalidInput>([&] { return ArrowReader(stream.get(), {}).next(); }),
            "the Arrow stream has already been read or released");
}

TEST(ArrowReader, AModelRunsOnEveryChunkAndAFailingStreamGivesNoAnswer) {
  const Model twice("linear_regressor", {{"coefficients", std::vector{2.0}}});
  const HandMadeArray chunk{"f", 2, {{}, buffer_of<float>({1, 2})}};
  HandMadeStream whole(chunk, 2);
  ArrowReader all(whole.get(), twice.inputs());
  EXPECT_EQ(twice.run("predict", all).to_doubles(), (std::vector<double>{2, 4, 2, 4}));

  HandMadeStream failing(chunk, 2, EIO);
  ArrowReader some(failing.get(), twice.inputs());
  EXPECT_EQ(testing::error_of<InvalidInput>([&] { return twice.run("predict", some); }),
            "the Arrow stream failed: the query was cut off");
}

}  // namespace
}  // namespace modelkeep
