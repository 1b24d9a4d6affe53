#include "modelkeep/diff.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

#include "support/checks.h"
#include "support/varied_record.h"

namespace modelkeep::testing {
namespace {

std::vector<Difference> between(const Value& first, const Value& second, const DiffOptions& options = {}) {
  return diff(Model("record", {{"x", first}}), Model("record", {{"x", second}}), options);
}

std::string report(const Value& first, const Value& second, const DiffOptions& options = {}) {
  std::string text;
  for (const Difference& found : between(first, second, options)) {
    text += (text.empty() ? "" : "\n") + found.field + ": " + found.description;
  }
  return text;
}

TEST(Diff, FindsNothingBetweenEqualValues) {
  EXPECT_EQ(report(varied_record(), varied_record()), "");
  EXPECT_EQ(report(Record{{"a", 1}, {"b", 2U}}, Record{{"b", 2.0}, {"a", 1U}}), "");
  EXPECT_EQ(report(std::vector{0.0, std::nan("1")}, std::vector{-0.0, std::nan("2")}), "");
}

TEST(Diff, GivesTheLargestDifferenceOfATensorAndWhereItIs) {
  const Tensor first(std::vector{1.0, 2.0, 3.0, 4.0, 5.0, 6.0}, {2, 3});
  const Tensor second(std::vector{1.0, 2.25, 3.0, 4.0, 4.5, 6.125}, {2, 3});
  EXPECT_EQ(report(first, second), "x: 3 of 6 values differ, by up to 0.5 at [1, 1]: 5.0 and 4.5");
  EXPECT_EQ(between(first, second).front().largest, 0.5);

  std::vector<float> long_one(2000);
  const Value zeros = long_one;
  long_one[1999] = NAN;
  EXPECT_EQ(report(zeros, long_one, {.atol = 1e300}),
            "x: 1 of 2000 values differs, by up to inf at [1999]: 0.0 and NaN");
}

TEST(Diff, AppliesTolerancesAsNumPyDoes) {
  EXPECT_EQ(report(9.0, 10.0, {.rtol = 0.1}), "");
  EXPECT_EQ(report(10.0, 9.0, {.rtol = 0.1}), "x: 10 and 9");
  EXPECT_EQ(report(std::vector{10.0}, std::vector{9.0}, {.rtol = 0.1, .atol = 0.2}), "");
  EXPECT_EQ(report(1.0, INFINITY, {.rtol = 1}), "x: 1 and inf");
  EXPECT_THROW(between(1, 1, {.rtol = -1}), InvalidInput);
  EXPECT_THROW(between(1, 1, {.atol = NAN}), InvalidInput);
}

TEST(Diff, JudgesTheElementsOfATensorAsItDoesSingleNumbers) {
  constexpr double huge = std::numeric_limits<double>::max();
  constexpr double tiny = std::numeric_limits<double>::denorm_min();
  const double inf = INFINITY;
  const std::vector<double> numbers = {0,  tiny, 3 * tiny, 1e-20, 0.1,  0.3,   0.4, 1,    1.1,
                                       -1, 9,    10,       11,    huge, -huge, inf, -inf, std::nan("")};
  for (const auto& [rtol, atol] : {std::pair(0.0, 0.0), {0.1, 0}, {0, 0.1}, {0, 1}, {0.5, tiny}, {2, huge}}) {
    const DiffOptions options{.rtol = rtol, .atol = atol};
    for (const double first : numbers) {
      for (const double second : numbers) {
        const auto single = between(first, second, options);
        const auto element = between(std::vector{first}, std::vector{second}, options);
        ASSERT_EQ(element.size(), single.size()) << first << " " << second << " " << rtol << " " << atol;
        if (single.empty()) continue;
        EXPECT_DOUBLE_EQ(element[0].largest.value(), single[0].largest.value());
      }
    }
  }
}

TEST(Diff, TellsApartIntegersThatShareADouble) {
  EXPECT_EQ(between(INT64_MAX, INT64_MAX - 1).at(0).largest, 1);
  EXPECT_EQ(between(std::vector{UINT64_MAX}, std::vector{UINT64_MAX - 1}).at(0).largest, 1);
}

TEST(Diff, DescribesEveryOtherSortOfDifference) {
  using Texts = std::vector<std::string>;
  EXPECT_EQ(report(std::vector{1.0}, std::vector{1.0F}), "x: f64 [1] and f32 [1]; the values agree");
  EXPECT_EQ(report(std::vector{1.0}, std::vector{1.0, 1.0}), "x: f64 [1] and f64 [2]");
  EXPECT_EQ(report(std::vector{1.0}, Texts{"1"}), "x: f64 [1] and text [1]");
  EXPECT_EQ(report(Texts{"a", "b"}, Texts{"a", "c"}),
            R"(x: 1 of 2 values differs, first at [1]: "b" and "c")");
  EXPECT_EQ(report(Bytes(1), Bytes(1, std::byte{1})), "x: the contents differ: 1 byte and 1 byte");
  EXPECT_EQ(report(true, 1), "x: true and 1");
  EXPECT_EQ(report(Tagged("t", List{1}), Tagged("t", List{2, 3})),
            "x.0: 1 and 2\nx.1: only in the second: 3");
  EXPECT_EQ(report(Record{{"a", 1}}, Record{{"b", "z"}}),
            "x.a: only in the first: 1\nx.b: only in the second: \"z\"");
}

TEST(Diff, IgnoresAModelsOriginButNotAUsersField) {
  const auto made = [](const char* kind, const char* format) {
    return Model(kind, {{"tensors", Record()}, {"origin", Record{{"format", format}}}});
  };
  EXPECT_TRUE(diff(made("tensors", "grx"), made("tensors", "rustyml")).empty());
  EXPECT_EQ(diff(made("record", "grx"), made("record", "rustyml")).at(0).field, "origin.format");
  EXPECT_EQ(diff(made("record", "grx"), made("tensors", "grx")).at(0).description, "record and tensors");
}

}  // namespace
}  // namespace modelkeep::testing
