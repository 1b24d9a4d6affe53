#include "io/json_document.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "modelkeep/error.h"

namespace modelkeep {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(JsonDocument, ReadsNumbersThatStrictJsonLacks) {
  const JsonDocument document =
      read_json_document("\xef\xbb\xbf{\"a\": [1, NaN ,-Infinity,\r\n2.5E0], \"b\": [true]}");
  const auto numbers = document.root()["a"].numbers(4);
  EXPECT_TRUE(std::isnan(numbers[1]));
  EXPECT_EQ(numbers[2], -INFINITY);
  EXPECT_EQ(numbers[3], 2.5);
  EXPECT_EQ(document.root()["a"].number_type(), JsonType::real);
  EXPECT_THAT(document.root()["b"].integers(0, 1), ElementsAre(1));
}

TEST(JsonDocument, RoundsToFloatOnlyOnce) {
  // By way of a double, this number becomes the neighbouring float.
  const JsonDocument document = read_json_document("[7.038531e-26, 2147483647]", JsonReals::f32);
  EXPECT_THAT(document.root().numbers(), ElementsAre(double{7.038531e-26F}, 2147483647.0));
}

TEST(JsonDocument, KeepsTheOrderOfAMixedArray) {
  const JsonDocument document = read_json_document(R"([1, 2, "x\n", [3], {"k": null}, 4])");
  const std::vector<JsonNode> items = document.root().items();
  ASSERT_EQ(items.size(), 6);
  EXPECT_EQ(items[1].number(), 2);
  EXPECT_EQ(items[2].text(), "x\n");
  EXPECT_EQ(items[3].items()[0].number(), 3);
  EXPECT_TRUE(items[4]["k"].is(JsonType::null));
  EXPECT_EQ(items[5].number(), 4);
}

TEST(JsonDocument, NamesThePathOfAWrongValue) {
  const JsonDocument document = read_json_document(R"({"trees": [{}, {"left": [1, 2.5]}], "a": 1, "a": 2})");
  EXPECT_THAT([&] { (void)document.root()["trees"].items()[1]["left"].integers(0, 9); },
              ThrowsMessage<CorruptFile>("trees[1].left[1]: expected a whole number from 0 to 9, found 2.5"));
  EXPECT_THAT([&] { (void)document.root()["a"]; }, ThrowsMessage<CorruptFile>("a: the key is repeated"));
}

TEST(JsonDocument, RefusesEveryPrefixAndOtherDamage) {
  const std::string text = R"({"a": {"b": [1, {"c": "d"}], "e": {}}, "f": [[], [2]]})";
  for (std::size_t size = 0; size < text.size(); ++size)
    EXPECT_THROW((void)read_json_document(text.substr(0, size)), CorruptFile) << size;
  for (const char* damaged :
       {"{}{}", "[1 2]", "[1,]", "[1,,2]", R"({"a":})", R"({"a" 1})", "[1x]", "[1}]", "7"})
    EXPECT_THROW((void)read_json_document(damaged), CorruptFile) << damaged;
}

TEST(JsonDocument, RefusesDeepNesting) {
  EXPECT_THAT([] { (void)read_json_document(std::string(100'000, '[') + std::string(100'000, ']')); },
              ThrowsMessage<UnsupportedFormat>(HasSubstr("more than 256 deep")));
}

}  // namespace
}  // namespace modelkeep
