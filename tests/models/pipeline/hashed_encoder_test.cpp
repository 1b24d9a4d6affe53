#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

#include "modelkeep/csv.h"
#include "modelkeep/model.h"
#include "models/pipeline/city_hash.h"
#include "models/pipeline/count_table.h"
#include "support/checks.h"
#include "support/paths.h"

namespace modelkeep::hashed_tests {
namespace {

using testing::error_of;
using Numbers = std::vector<double>;
using Positions = std::vector<std::int64_t>;
using Texts = std::vector<std::string>;

std::int32_t hash_of(std::string_view text) { return static_cast<std::int32_t>(pipeline::city_hash(text)); }

std::uint64_t key_of(std::initializer_list<std::int64_t> parts) {
  constexpr std::uint64_t multiplier = 0x4906ba494954cb65;
  std::uint64_t key = 0;
  for (const std::int64_t part : parts)
    key = multiplier * (key + (multiplier * static_cast<std::uint64_t>(part)));
  return key;
}

/// A table of one key, which was seen once with the target 0 and three times with the target 1.
Record table_of(const Positions& tests, std::uint64_t key) {
  return {{"columns", Positions{0}},
          {"tests", tests},
          {"keys", std::vector{key}},
          {"counts", Tensor(std::vector<std::int32_t>{1, 3}, {1, 2})},
          {"count_ranges", Tensor(std::vector<std::int32_t>{1, 2}, {1, 2})},
          {"smoothing", Tensor(std::vector<float>{1, 4, 1, 8}, {1, 4})}};
}

/// Gives the price, whether the shop is "1", and statistics for shop "a", and for shop "a" at a price
/// above 10.
Record shops() {
  return {{"feature_count", 3},
          {"inputs", Texts{"shop", "price", "note"}},
          {"text_columns", Positions{0, 2}},
          {"hash", "city64_v1_low32"},
          {"kept_columns", Positions{1}},
          {"test_columns", Positions{0, 1}},
          {"test_values", Numbers{static_cast<double>(hash_of("1")), 10}},
          {"missing_passes", std::vector{false, true}},
          {"flag_tests", Positions{0}},
          {"tables", List{table_of({}, key_of({hash_of("a")})), table_of({1}, key_of({hash_of("a"), 1}))}}};
}

constexpr double seen = (((3.0 + 1) / (4 + 4)) + 1) * 8;
constexpr double unseen = ((1.0 / 4) + 1) * 8;

Numbers encoded(const Tensor& shop_column, const Numbers& prices, const WorkOptions& work = {}) {
  const Table rows({{"shop", shop_column}, {"price", Tensor(prices)}});
  return Model("hashed_encoder", shops()).transform(rows, work).to_doubles();
}

TEST(CityHash, GivesTheValuesThatCatBoostStores) {
  EXPECT_EQ(hash_of(""), 797982799);
  EXPECT_EQ(hash_of("a"), -805065478);
  EXPECT_EQ(hash_of("12345"), 151767304);
  EXPECT_EQ(hash_of("Amsterdam"), -696537713);
  EXPECT_EQ(hash_of(std::string(20, 'x')), 1535485831);
  EXPECT_EQ(hash_of(std::string(40, 'x')), -1058128749);
  EXPECT_EQ(hash_of(std::string(70, 'x')), -142278071);
}

TEST(CountTable, FindsEveryKeyAndNoOtherHoweverTheyCluster) {
  for (const std::uint64_t spacing : {std::uint64_t{2}, std::uint64_t{1} << 55U, std::uint64_t{3} << 56U}) {
    for (const std::size_t count : {0U, 1U, 2U, 5U, 80U}) {
      std::vector<std::uint64_t> stored;
      std::vector<std::uint64_t> sought = {0, ~std::uint64_t{0}};
      std::vector<std::uint32_t> expected(2, static_cast<std::uint32_t>(count));
      for (std::uint32_t i = 0; i < count; ++i) {
        stored.push_back((i + 1) * spacing);
        sought.insert(sought.end(), {stored.back(), stored.back() + 1});
        expected.insert(expected.end(), {i, expected.front()});
      }
      const Record record = table_of({}, 0)
                                .set("keys", stored)
                                .set("counts", Tensor(std::vector<std::int32_t>(2 * count), {count, 2}));
      Fields fields(record);
      std::vector<std::uint32_t> found(sought.size());
      pipeline::CountTable(fields).find(sought, found.data());
      EXPECT_EQ(found, expected);
    }
  }
}

TEST(HashedEncoder, GivesNumbersThenFlagsThenStatistics) {
  EXPECT_EQ(encoded(Tensor(Texts{"a", "a", "1"}), {10.0000001, 11, 11}),
            (Numbers{10.0000001, 0, seen, unseen, 11, 0, seen, seen, 11, 1, unseen, unseen}));
  EXPECT_EQ(encoded(Tensor(Texts{"a"}), {std::nan("")}).back(), seen);
}

TEST(HashedEncoder, GivesTheSameStatisticsIfThereAreTooManyToStore) {
  constexpr std::size_t many = 50;
  std::vector<std::int32_t> ranges;
  std::vector<float> smoothing;
  for (std::size_t i = 0; i < many; ++i) {
    ranges.insert(ranges.end(), {1, 2});
    smoothing.insert(smoothing.end(), {1, 4, 1, 8});
  }
  Record table = table_of({}, key_of({hash_of("a")}));
  table.set("count_ranges", Tensor(ranges, {many, 2})).set("smoothing", Tensor(smoothing, {many, 4}));
  const Model model("hashed_encoder", shops().set("tables", List{table}));
  const Numbers found =
      model.transform(Table({{"shop", Tensor(Texts{"a", "b"})}, {"price", Tensor(Numbers{1, 1})}}))
          .to_doubles();
  EXPECT_EQ(std::ranges::count(found, seen), many);
  EXPECT_EQ(std::count(found.end() - many, found.end(), unseen), many);
}

TEST(HashedEncoder, WarnsOfCategoriesThatItsTableLacks) {
  Texts warnings;
  const auto keep = [&](std::string_view text) { warnings.emplace_back(text); };
  encoded(Tensor(Texts{"a", "b", "c"}), {1, 2, 3}, {.on_warning = keep});
  EXPECT_EQ(warnings,
            Texts{R"(column "shop": 2 of 3 rows had a category not seen in training, such as "b")"});
}

TEST(HashedEncoder, SpellsIntegersAndBooleansButRefusesFloatsAndMissingCells) {
  const Numbers expected = encoded(Tensor(Texts{"1", "0"}), {1, 2});
  EXPECT_EQ(encoded(Tensor(Positions{1, 0}), {1, 2}), expected);
  EXPECT_EQ(encoded(Tensor(std::vector<std::uint8_t>{1, 0}), {1, 2}), expected);
  EXPECT_EQ(encoded(Tensor(std::vector{true, false}), {1, 2}), expected);
  EXPECT_EQ(
      error_of([] { return encoded(Tensor(Numbers{1}), {1}); }),
      R"(column "shop": expected categories as text or integers, with none missing, found f64 numbers)");
  EXPECT_THAT(error_of<InvalidCell>([] { return encoded(Tensor(Numbers{std::nan("")}), {1}); }),
              ::testing::EndsWith("expected a category, found a missing value"));
}

TEST(HashedEncoder, GetsCsvCellsAsWrittenUnlessItHoldsAnotherReading) {
  const Model model("hashed_encoder", shops());
  std::istringstream text("price,shop\n1, a\n2, b\n3,NA\n4,\n5,True\n6,False\n7,1.0\n8,2.0\n");
  const Table rows = CsvReader(text, "rows", {.columns = model.inputs().columns}).rest();
  EXPECT_EQ(rows.at("shop").values, Tensor(Texts{"a", " b", "NA", "", "1", "False", "1", "2.0"}));
  EXPECT_EQ(model.transform(rows).shape()[0], 8U);
}

TEST(HashedEncoder, RefusesFieldsThatDoNotFitTogether) {
  const auto refusal = [](const char* path, const Value& value) {
    return error_of(
        [&] { return Model("hashed_encoder", testing::with_value(shops(), path, value).record()); });
  };
  EXPECT_EQ(refusal("kept_columns", Positions{0}),
            "kept_columns: expected columns of numbers, found column 0");
  EXPECT_EQ(refusal("tables.0.columns", Positions{1}),
            "tables[0].columns: expected columns of text, found column 1");
  EXPECT_THAT(refusal("tables.1.tests", Positions{2}), ::testing::StartsWith("tables[1].tests: expected"));
  EXPECT_EQ(refusal("tables.0.keys", std::vector<std::uint64_t>{4, 4}),
            "tables[0].keys[1]: expected a key above the one before, found 4");
  EXPECT_EQ(refusal("tables.0.count_ranges", Tensor(std::vector<std::int32_t>{1, 3}, {1, 2})),
            "tables[0].count_ranges[0, 1]: expected a position from 1 to 2, found 3");
}

}  // namespace
}  // namespace modelkeep::hashed_tests
