// A table that arrives in pieces must read as the same bytes do all at once, or stop with the reason.

#include <gmock/gmock.h>

#include <algorithm>
#include <random>
#include <sstream>

#include "modelkeep/csv.h"
#include "support/checks.h"
#include "support/slow_pipe.h"

namespace modelkeep::pipes {
namespace {

using ::testing::HasSubstr;
using testing::SlowPipe;
using Writes = std::vector<std::string>;

struct Outcome {
  std::string rows;
  /// How many writes had been made when each block was given.
  std::vector<std::size_t> answered_after;
  std::vector<std::string> warnings;
  std::string error;
};

Outcome outcome_of(const Writes& writes, CsvOptions options, bool as_rows_arrive = true) {
  Outcome outcome;
  options.as_rows_arrive = as_rows_arrive;
  options.work.on_warning = [&](std::string_view text) { outcome.warnings.emplace_back(text); };
  SlowPipe pipe(writes);
  std::istream input(&pipe);
  try {
    CsvReader reader(input, "pipe", options);
    for (Table block = reader.next(); block.rows() > 0; block = reader.next()) {
      outcome.rows += to_csv(block, outcome.rows.empty());
      outcome.answered_after.push_back(pipe.writes_made());
    }
  } catch (const InvalidInput& error) {
    outcome.error = error.what();
  }
  return outcome;
}

void expect_answers(const Writes& writes, const CsvOptions& options, const std::string& rows,
                    const std::vector<std::size_t>& answered_after) {
  const Outcome outcome = outcome_of(writes, options);
  EXPECT_EQ(outcome.error, "") << writes[0];
  EXPECT_EQ(outcome.rows, rows) << writes[0];
  EXPECT_EQ(outcome.answered_after, answered_after) << writes[0];
}

const CsvOptions by_name{.columns = {{"a"}, {"b"}}};
const CsvOptions by_count{.number_columns = 2};

TEST(CsvPipe, AnswersEachRowBeforeTheNextIsWritten) {
  const std::string rows = "a,b\n1.5,2\n3,4\n5,6\n";
  for (const CsvOptions& options : {by_name, by_count}) {
    expect_answers({"a,b\n", "1.5,2\n", "3,4\n", "5,6\n"}, options, rows, {2, 3, 4});
    expect_answers({"a;b\r\n1,5;2\r", "\n3;", "4\r\n5", ";6"}, options, rows, {1, 3, 4});
    expect_answers({"a\tb\r1.5\t2\r", "3\t4\r\r# later\r", "5\t6\r"}, options, rows, {1, 2, 3});
    expect_answers({"\"a\" \"b\"\n\"1\" 1.5 2\n", "\"2\" 3 4\n", "\"3\" 5 6\n"}, options, rows, {1, 2, 3});
  }
  expect_answers({"1.5,2\n", "3,4\n"}, by_count, "1,2\n1.5,2\n3,4\n", {1, 2});
  expect_answers({"a,b,c\n1,2,\"x\n", "y\"\n3,4,\"z", "\"\n"}, by_name, "a,b\n1,2\n3,4\n", {2, 3});
}

TEST(CsvPipe, GoesOnRowByRowPastTheRowsThatAFileIsJudgedBy) {
  Writes writes = {"a,b,note\n"};
  for (int row = 0; row < 1200; ++row)
    writes.push_back(std::to_string(row) + ",0.5," + std::string(300, 'x') + "\n");
  const Outcome piped = outcome_of(writes, by_name);
  EXPECT_EQ(piped.rows, outcome_of(writes, by_name, false).rows);
  ASSERT_EQ(piped.answered_after.size(), 1200);
  EXPECT_EQ(piped.answered_after.back(), 1201);
}

TEST(CsvPipe, WaitsForTheRowsThatSettleADoubt) {
  // A decimal mark, pandas' default header, a title with a number in it, and rows that may be a footer.
  expect_answers({"a;b\n1;2\n", "1.234;2\n", "1.234,5;3\n"}, by_name, "a,b\n1,2\n1234,2\n1234.5,3\n", {1, 3});
  expect_answers({"0,1,2\n", "0.5,1.5,2.5\n", "1,2,3\n"}, {.number_columns = 3},
                 "0,1,2\n0.5,1.5,2.5\n1,2,3\n", {2, 3});
  expect_answers({"Station,12\n", "day,level,sky\n", "Mo,5,x\n", "Tu,6,y\n"}, {.number_columns = 1},
                 "level\n5\n6\n", {3, 4});
  expect_answers({"k,a,b\nx,1,2\n", "total,1,2\n", "y,3,4\n", "Source: us\n"}, by_name,
                 "a,b\n1,2\n1,2\n3,4\n", {1, 3});
  expect_answers({"a,b\n1,\n", "2,x\n"}, {}, "a,b\n1,\n2,x\n", {2});
}

TEST(CsvPipe, NeverTakesACellSplitByADecimalCommaForARowName) {
  const Outcome outcome = outcome_of({"a,b\n1,5,2\n", "3,5,2\n"}, by_name);
  EXPECT_EQ(outcome.rows, "");
  EXPECT_THAT(outcome.error, HasSubstr("row 2: expected 2 cells, found 3"));
}

TEST(CsvPipe, StopsAtABadRowWithoutWaitingForMore) {
  for (const Writes& writes : {Writes{"a,b\n", "1,x\n", "3,4\n"}, Writes{"a,b\n1,2\n", "1,x\n", "3,4\n"}}) {
    SlowPipe pipe(writes);
    std::istream input(&pipe);
    CsvReader reader(input, "pipe", {.columns = by_name.columns, .as_rows_arrive = true});
    const auto read_all = [&] {
      while (reader.next().rows() > 0) {
      }
    };
    EXPECT_THAT(testing::error_of<InvalidInput>(read_all), HasSubstr(R"(column "b": expected a number)"));
    EXPECT_THAT(testing::error_of<InvalidInput>(read_all), HasSubstr(R"(column "b": expected a number)"));
    EXPECT_EQ(pipe.writes_made(), 2);
  }
}

TEST(CsvPipe, SaysWhatLaterRowsHaveOverturned) {
  const auto error = [](const Writes& writes, const CsvOptions& options) {
    return outcome_of(writes, options).error;
  };
  EXPECT_EQ(
      error({"a\tb\n1\t2\n", "1.234\t2\n", "1.234,5\t3\n"}, by_name),
      "pipe: row 3: the answers from here on are wrong, because later rows show another decimal mark; give "
      "--decimal (in C++, the option `decimal_mark`)");
  EXPECT_THAT(error({"1,2\n", "a,b\n", "3,4\n"}, by_name),
              HasSubstr("row 1: the answers from here on are wrong"));
  EXPECT_THAT(error({"1,2\n", "a,b\n", "3,4\n"}, by_name), HasSubstr("the data starts elsewhere"));
  EXPECT_THAT(error({"a,b\n1,x\n", "y,2\nz,3\n"}, {.number_columns = 1}), HasSubstr("other columns"));
  EXPECT_THAT(error({"1,5\n", "2\n"}, {.number_columns = 0}), HasSubstr("another separator"));
}

TEST(CsvPipe, GivesTheRestAfterSomeRows) {
  SlowPipe pipe({"a,b\n1,2\n", "3,4\n", "5,6\n"});
  std::istream input(&pipe);
  CsvReader reader(input, "pipe", {.as_rows_arrive = true});
  EXPECT_EQ(to_csv(reader.next()), "a,b\n1,2\n");
  EXPECT_EQ(to_csv(reader.rest()), "a,b\n3,4\n5,6\n");
  EXPECT_EQ(reader.next().rows(), 0);
}

/// Small tables of two columns of numbers, in every form that the reader must find out for itself.
class RandomTables {
 public:
  std::string next() {
    const std::string separator = one_of({",", ",", ";", "\t", "|", " "});
    const std::string end = one_of({"\n", "\n", "\r\n", "\r"});
    const bool has_label = chance(3);
    const bool has_row_names = chance(12);
    const bool has_commas = chance(3);
    std::string text = chance(8) ? "\ufeff" : "";
    if (chance(4)) text += one_of({"Log", "Log, 2024", "2024", "a", "Station;12", "# a b", "7,8"}) + end;
    if (!chance(4)) {
      const bool counts = chance(6);
      text +=
          (has_label ? "id" + separator : "") + (counts ? "0" : "a") + separator + (counts ? "1" : "b") + end;
    }
    for (std::size_t row = 1, rows = 1 + (random_() % 12); row <= rows; ++row) {
      if (chance(25)) text += one_of({"", "# note", "Source: the harbour", "a" + separator + "b"}) + end;
      if (has_row_names) text += std::to_string(row) + separator;
      if (has_label)
        text += one_of({"x", "y", "7", "", "Total", "\"p" + end + "q\"", R"("r\"s")"}) + separator;
      text += number(has_commas, separator) + separator + number(has_commas, separator);
      if (row < rows || !chance(4)) text += end;
    }
    return text;
  }

  Writes cut(const std::string& text) {
    const std::size_t longest = chance(3) ? 2 : 24;
    Writes writes;
    for (std::size_t start = 0; start < text.size(); start += writes.back().size())
      writes.push_back(text.substr(start, 1 + (random_() % longest)));
    return writes;
  }

 private:
  bool chance(unsigned one_in) { return random_() % one_in == 0; }
  std::string one_of(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  std::string number(bool has_commas, const std::string& separator) {
    if (chance(15)) return one_of({"", "NA", "x", "100 200"});
    std::string text = one_of({"1", "20", "-3", "0.5", "2.25", "1.234", "1.234", "1,234.5"});
    for (char& letter : text) {
      if (has_commas && (letter == '.' || letter == ',')) letter = letter == '.' ? ',' : '.';
    }
    return separator == "," && text.find(',') != std::string::npos && !chance(6) ? '"' + text + '"' : text;
  }

  std::mt19937 random_{18};  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
};

TEST(CsvPipe, ReadsAsAFileDoesOrSaysWhyNotHoweverTheBytesAreCut) {
  const std::vector<CsvOptions> requests = {
      by_name, by_count, {}, {.number_columns = 0}, {.columns = {{"2"}}}};
  RandomTables tables;
  std::size_t readable = 0;
  std::size_t same = 0;
  std::size_t early = 0;
  for (std::size_t trial = 0; trial < 1500; ++trial) {
    const std::string text = tables.next();
    const CsvOptions& options = requests[trial % requests.size()];
    const Writes writes = tables.cut(text);
    const Outcome file = outcome_of({text}, options, false);
    const Outcome piped = outcome_of(writes, options);
    readable += file.error.empty() ? 1 : 0;
    if (!piped.error.empty()) {
      // Before any answer, a table is refused only for a fault in one of its rows, or as its file is.
      if (piped.rows.empty() && piped.error != file.error) {
        ASSERT_THAT(piped.error, HasSubstr("pipe: row ")) << text;
      }
      continue;
    }
    ASSERT_EQ(file.error, "") << text;
    ASSERT_EQ(piped.rows, file.rows) << text;
    for (const std::string& warning : file.warnings)
      ASSERT_EQ(std::ranges::count(piped.warnings, warning), 1) << text;
    ++same;
    early += !piped.answered_after.empty() && piped.answered_after[0] < writes.size() ? 1 : 0;
  }
  // Neither refusing nor waiting for the end would be a way to pass.
  EXPECT_GT(readable, 600);
  EXPECT_GT(same, readable * 9 / 10);
  EXPECT_GT(early, same * 2 / 3);
}

}  // namespace
}  // namespace modelkeep::pipes
