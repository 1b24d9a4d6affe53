// Large tables are read and printed by several threads, and their numbers by quick means. None of it may
// show.

#include <gmock/gmock.h>

#include <bit>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <sstream>

#include "core/text.h"
#include "io/csv/quick_decimal.h"
#include "io/csv/splitter.h"
#include "modelkeep/csv.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep::large_tables {
namespace {

struct Result {
  Table table;
  std::vector<std::string> messages;
};

Result result_of(const std::string& text, CsvOptions options, std::size_t threads) {
  Result result;
  options.work = {.threads = threads};
  options.work.on_warning = [&](std::string_view warning) { result.messages.emplace_back(warning); };
  std::istringstream input(text);
  try {
    result.table = CsvReader(input, "t.csv", options).rest();
  } catch (const InvalidInput& error) {
    result.messages.emplace_back(error.what());
  }
  return result;
}

std::string plain_rows(int count, const std::string& end = "\n") {
  std::string text;
  for (int row = 0; row < count; ++row) text += "row," + std::to_string(row) + end;
  return text;
}

TEST(LargeCsv, NeverTakesTheLinesOfAQuotedCellForRows) {
  for (const std::string end : {"\n", "\r\n", "\r"}) {
    std::string text = "note,n" + end;
    std::vector<std::string> notes;
    std::vector<double> counts;
    for (int row = 0; row < 9000; ++row) {
      // Some of these cells are longer than one thread's share of the text.
      notes.push_back(row % 7 != 0 ? "plain" : plain_rows(row % 2100 == 0 ? 9000 : 3, end));
      counts.push_back(row);
      text += '"' + notes.back() + "\"," + std::to_string(row) + end + (row % 500 == 0 ? end : "");
    }
    for (const std::size_t threads : {1, 3}) {
      const Result result = result_of(text, {}, threads);
      ASSERT_THAT(result.messages, ::testing::IsEmpty());
      EXPECT_TRUE(result.table.at("note").values == Tensor(notes));
      EXPECT_TRUE(result.table.at("n").values == Tensor(counts));
    }
  }
}

TEST(LargeCsv, KeepsTextOfEveryLengthAndItsGapsBesideItsRow) {
  std::string text = "a,n,b\n";
  std::vector<std::string> texts;
  std::vector<bool> gaps;
  for (std::size_t row = 0; row < 30'000; ++row) {
    gaps.push_back(row % 41 == 0);
    texts.push_back(gaps.back() ? "" : std::string(row % 41, 'x') + (row % 3 == 0 ? "é" : ""));
    text += texts.back() + ',' + std::to_string(row) + ", " + texts.back() + '\n';
  }
  const CsvOptions options{.columns = {{"b", ColumnType::text}, {"n"}, {"a", ColumnType::text}}};
  for (const std::size_t threads : {1, 3}) {
    const Table table = result_of(text, options, threads).table;
    for (const char* name : {"a", "b"}) {
      EXPECT_TRUE(table.at(name).values == Tensor(texts));
      EXPECT_TRUE(table.at(name).missing == gaps);
    }
    EXPECT_EQ(table.at("n").values.to_doubles().back(), 29'999);
  }
}

TEST(LargeCsv, RefusesABadByteAtAnyPlaceInACell) {
  for (std::size_t place = 0; place < 40; ++place) {
    const std::string text = "note,n\n" + plain_rows(3) + std::string(place, 'x') + "\xff,1\n";
    EXPECT_THAT(result_of(text, {.columns = {{"note", ColumnType::text}}}, 1).messages,
                ::testing::ElementsAre(::testing::HasSubstr("is not UTF-8")));
  }
}

TEST(LargeCsv, GivesWarningsAndTheFirstErrorInTheOrderOfTheRows) {
  const std::string rows = plain_rows(20'000);
  const std::string text = "note,n\n" + rows + ",\n" + rows + "Total,5\n" + rows + "row,x\n" + rows + "row\n";
  for (const std::size_t threads : {1, 2, 5}) {
    EXPECT_THAT(result_of(text, {.columns = {{"n"}}}, threads).messages,
                ::testing::ElementsAre(
                    "t.csv: skipped row 20002 and other empty rows; write NA where a value is missing",
                    R"(t.csv: took row 40003 ("Total") and those like it for data, as more data follows)",
                    R"(t.csv: row 60004, column "n": expected a number, found "x")"));
  }
}

TEST(LargeCsv, ReadsAFileOnWhileItsRowsAreParsed) {
  const testing::ScratchFolder folder;
  testing::write_text(folder / "t.csv", "note,n\r\n" + plain_rows(500'000, "\r\n"));
  std::vector<double> counts(500'000);
  std::iota(counts.begin(), counts.end(), 0);
  for (const std::size_t threads : {1, 2}) {
    const Table table = read_csv(folder / "t.csv", {.columns = {{"n"}}, .work = {.threads = threads}});
    EXPECT_TRUE(table.at("n").values == Tensor(counts));
  }
}

TEST(LargeCsv, AppliesWhatARowShowsToTheRowsAfterItAlone) {
  const std::string rows = plain_rows(10'000);
  const std::string path = R"("a\\b",1)" + std::string("\n");
  const std::string escapes = "note,n\n" + rows + path + rows + R"("x\"y",2)" + "\n" + rows + path;
  const std::string marks = "note,n\n" + rows + "row,\"1,5\"\n" + rows + "row,\"2,500\"\n";
  for (const std::size_t threads : {1, 4}) {
    const Tensor notes = result_of(escapes, {}, threads).table.at("note").values;
    EXPECT_EQ(notes.values<std::string>()[10'000], R"(a\\b)");
    EXPECT_EQ(notes.values<std::string>().back(), R"(a\b)");
    EXPECT_EQ(result_of(marks, {}, threads).table.at("n").values.to_doubles().back(), 2.5);
    EXPECT_THAT(result_of(marks + rows + "row,1.5\n", {}, threads).messages,
                ::testing::ElementsAre(
                    ::testing::HasSubstr("row 30004, column \"n\": expected a number with a decimal comma")));
  }
}

std::optional<double> read_quickly(const std::string& cell, char following = '7') {
  const std::string padded = cell + std::string(csv::cell_slack, following);
  double value = 0;
  return csv::quick_decimal({padded.data(), cell.size()}, '.', value) ? std::optional(value) : std::nullopt;
}

TEST(QuickDecimal, GivesTheBitsOfFromCharsOrDeclines) {
  std::mt19937_64 random(19);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  int taken = 0;
  for (int trial = 0; trial < 100'000; ++trial) {
    // Runs of 0 and 9 lie near powers of ten, and the digits of a midpoint between two doubles near a tie.
    std::string cell = trial % 2 == 0 ? "-" : "";
    if (trial % 5 == 0) {
      const double low =
          std::ldexp(1 + (static_cast<double>(random() >> 12U) * 0x1p-52), static_cast<int>(random() % 24));
      const long double middle = (static_cast<long double>(low) + std::nextafter(low, 2 * low)) / 2;
      std::ostringstream digits;
      digits.precision(19);
      digits << middle;
      cell += digits.str();
    } else {
      const std::size_t before = 1 + (random() % 9);
      const std::size_t length = before + (random() % 14);
      for (std::size_t i = 0; i < length; ++i) {
        if (i == before) cell += '.';
        cell += trial % 3 == 0 ? "0009"[random() % 4] : static_cast<char>('0' + (random() % 10));
      }
    }
    const std::optional<double> value = read_quickly(cell, trial % 4 < 2 ? '7' : ',');
    if (!value) continue;
    double expected = 0;
    std::from_chars(cell.data(), cell.data() + cell.size(), expected);
    ASSERT_EQ(std::bit_cast<std::uint64_t>(*value), std::bit_cast<std::uint64_t>(expected)) << cell;
    ++taken;
  }
  EXPECT_GT(taken, 60'000);
  for (const char* other :
       {"", "-", ".5", "1.2.3", "1e5", "1.5e3", "--1", "1,5", "1. 5", "1.12345678x", "1.5\xb5", "1/2", "1.:"})
    EXPECT_FALSE(read_quickly(other)) << other;
}

TEST(LargeCsv, PrintsEachNumberAsItIsPrintedAlone) {
  std::mt19937_64 random(20);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  std::vector<double> wide = {
      0.0, -0.0, -7, 1e7, 1e15, 1e15 - 1, 1e16, 1e-5, std::numeric_limits<double>::infinity()};
  while (wide.size() < 10'000)
    wide.push_back(
        std::ldexp(static_cast<double>(random() % 2'000'000) - 1e6, static_cast<int>(random() % 80) - 30));
  std::vector<float> narrow;
  std::vector<std::int64_t> whole;
  for (const double value : wide) {
    narrow.push_back(static_cast<float>(value));
    whole.push_back(static_cast<std::int64_t>(random()) >> (random() % 64));
  }
  const Table table({{"a", Tensor(wide)}, {"b", Tensor(narrow)}, {"c", Tensor(whole)}});
  std::string expected;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    for (const Column& column : table.columns()) expected += element_text(column.values, row) + ',';
    expected.back() = '\n';
  }
  for (const std::size_t threads : {1, 3})
    EXPECT_TRUE(to_csv(table, false, CsvText::guarded, {.threads = threads}) == expected);
}

}  // namespace
}  // namespace modelkeep::large_tables
