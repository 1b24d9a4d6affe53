#include "modelkeep/csv.h"

#include <cmath>
#include <random>
#include <sstream>

#include "support/checks.h"

namespace modelkeep {
namespace {

using namespace std::string_literals;
using testing::all_close;
using Numbers = std::vector<double>;

Table read(const std::string& text, const CsvOptions& options = {}) {
  std::istringstream input(text);
  return CsvReader(input, "t.csv", options).rest();
}

Numbers numbers(const std::string& text, const CsvOptions& options) {
  return read(text, options).to_matrix().to_doubles();
}

std::string refusal(const std::string& text, const CsvOptions& options) {
  return testing::error_of<InvalidInput>([&] { return read(text, options); });
}

using Texts = std::vector<std::string>;

/// Expects these values, with exactly these warnings.
void expect_read(const std::string& text, CsvOptions options, const Numbers& values, Texts warnings) {
  for (std::string& warning : warnings) warning.insert(0, "t.csv: ");
  Texts given;
  options.work.on_warning = [&](std::string_view message) { given.emplace_back(message); };
  EXPECT_EQ(numbers(text, options), values) << text;
  EXPECT_EQ(given, warnings) << text;
}

std::string guessed(std::string_view what, std::string_view flag) {
  return "took row 1 for " + std::string(what) + "; give " + std::string(flag) +
         " if it is not (in C++, the option `has_header`)";
}
const std::string as_header = guessed("a header", "--no-header");
const std::string as_data = guessed("data", "--header");

const CsvOptions level{.columns = {{"level"}}};
const CsvOptions one_number{.number_columns = 1};
const CsvOptions two_numbers{.number_columns = 2};

TEST(CsvReader, ReadsEveryFormOfOneSeriesAlike) {
  // NOLINTBEGIN(bugprone-suspicious-missing-comma): long tables span two lines
  for (const std::string text : {
           "month,level\n2024-01,1.5\n2024-02,-2\n2024-03,1234.25\n",
           "\ufeff\"month\",\"level\"\r\n\"2024-01\",\"1.5\"\r\n\"2024-02\",-2\r\n\"2024-03\",1234.25",
           "month,level\r2024-01,1.5\r2024-02,-2\r2024-03,1234.25\r",
           "month\tlevel\n2024-01\t1.5\n2024-02\t-2\n2024-03\t1234.25\n",
           "month|level\n2024-01|1.5\n2024-02|-2\n2024-03|1234.25\n",
           "month;level\n01.01.2024;1,5\n01.02.2024;-2\n01.03.2024;1.234,25\n",
           "sep=;\nmonth;level\nJan, 2024;1,5\nFeb, 2024;-2,0\nMar, 2024;1234,25\n",
           "month,level\n2024-01,\"1,5\"\n2024-02,-2\n2024-03,\"1234,25\"\n",
           "month,level\n2024-01,+1.5\n2024-02,\u22122\n2024-03,\"1,234.25\"\n",
           "month , LEVEL \n 2024-01 , 15e-1\n 2024-02 , -2 \n 2024-03 , 1 234.25\n",
           "Tide report\nexported, by hand, "
           "today\n\nmonth,level\n2024-01,1.5\n\n,\n2024-02,-2\n2024-03,1234.25\n\n",
           "Level,\n,\nmonth,level\n2024-01,1.5\n2024-02,-2\n2024-03,1234.25\nTotal,1233.75\nSource: the "
           "harbour,\n",
           "month,level,\n2024-01,1.5,\n2024-02,-2,\n2024-03,1234.25,\n",
           ",,\n,month,level\n,2024-01,1.5\n,2024-02,-2\n,2024-03,1234.25\n",
           ",level\n0,1.5\n1,-2\n2,1234.25\n",
           "\"month\",\"level\"\n\"1\",\"Jan\",1.5\n\"2\",\"Feb\",-2\n\"3\",\"Mar\",1234.25\n",
           "level,note\n1.5,\"two\nlines, \"\"quoted\"\"\"\n# a "
           "comment\n-2,a;b\nlevel,note\n1234.25,caf\xe9\n",
           "level\n1.5\n-2\n1234.25\n",
           "level\n1,5\n-2,0\n1234,25\n",
           "# level\n1.5\n-2\n1234.25\n",
           "1.5\n-2\n1234.25\n",
           "1,5\n-2\n1234,25\n",
           "# Exported: today\nlevel\n1.5\n-2\n1234.25\n",
           "# Station: 12\n# Depth, 5\nmonth,level\nJan,1.5\n# gap, unexplained\nFeb,-2\nMar,1234.25\n",
           "\ufeffmonth,level\nJan,1.5\n\ufeffmonth,level\nFeb,-2\nMar,1234.25\n",
       }) {
    EXPECT_TRUE(all_close(numbers(text, level), Numbers{1.5, -2, 1234.25}, 0)) << text;
    EXPECT_TRUE(all_close(numbers(text, one_number), Numbers{1.5, -2, 1234.25}, 0)) << text;
  }
  // NOLINTEND(bugprone-suspicious-missing-comma)
}

TEST(CsvReader, ReadsTablesWithoutAHeader) {
  for (const std::string text :
       {"1,5\n2,7\n", "1;5\n2;7\n", "1.0e0  5.0e0 \n2.0e0  7.0e0\n", "# a b\n1 5\n2 7\n",
        "# from the lab\n1 5\n# later\n2 7\n", "Scores\n1,5\n2,7\n", "Jan,1,5\nFeb,2,7\n"}) {
    EXPECT_EQ(numbers(text, two_numbers), (Numbers{1, 5, 2, 7})) << text;
  }
  EXPECT_EQ(numbers("1,5\n2,7\n", {.columns = {{"2"}}}), (Numbers{5, 7}));
  EXPECT_EQ(numbers("1,5\n2,7\n", {.columns = {{"2"}, {"1"}}}), (Numbers{5, 1, 7, 2}));
  EXPECT_EQ(numbers("1,5\n2,7\n", {.number_columns = 1, .decimal_mark = ','}), (Numbers{1.5, 2.7}));
}

TEST(CsvReader, TellsNumberedHeadingsFromDataOrSaysThatItGuessed) {
  std::vector<std::string> warnings;
  CsvOptions options{.work = {.on_warning = [&](std::string_view text) { warnings.emplace_back(text); }}};
  EXPECT_EQ(numbers("0,1,2\n0.5,1.5,2.5\n", options), (Numbers{0.5, 1.5, 2.5}));
  EXPECT_EQ(numbers("0,1\n1,0\n", options), (Numbers{0, 1, 1, 0}));
  EXPECT_EQ(warnings, (Texts{"t.csv: " + as_header, "t.csv: " + as_data}));
  options.has_header = true;
  EXPECT_EQ(numbers("0,1\n1,0\n", options), (Numbers{1, 0}));
}

TEST(CsvReader, SaysWhenTheFirstRowCouldBeEitherHeaderOrData) {
  expect_read("400,410\n0.5,2\n", {.columns = {{"410"}, {"400"}}}, {2, 0.5}, {as_header});
  expect_read("name,2023\nAl,7\n", {.columns = {{"2023"}}}, {7}, {as_header});
  expect_read("400,410\n0.5,2\n", two_numbers, {400, 410, 0.5, 2}, {as_data});
  expect_read("name,2023\nAl,7\n", {.columns = {{"2"}}}, {2023, 7}, {as_data});
  expect_read("2023,2024\n1,2\n", two_numbers, {2023, 2024, 1, 2}, {as_data});
  expect_read("1.5x\n2\n", one_number, {2}, {as_header});
  expect_read("#DIV/0!\n2\n", one_number, {2}, {as_header});
  expect_read("1,2\n3,4\n", {.columns = {{"1"}, {"2"}}}, {1, 2, 3, 4}, {as_data});
  expect_read("10,0,5\n1,2,3\n", {}, {10, 0, 5, 1, 2, 3}, {as_data});
  expect_read("-1\n0.5\n", one_number, {-1, 0.5}, {as_data});
  expect_read("1,2\n3,4\n", {.has_header = false}, {1, 2, 3, 4}, {});
  expect_read("1,1\n3,4\n", two_numbers, {1, 1, 3, 4}, {});
  expect_read("1.5,2\n3,4\n", two_numbers, {1.5, 2, 3, 4}, {});
  expect_read("1st,size\n3,4\n", two_numbers, {3, 4}, {});
}

TEST(CsvReader, NeverTakesALabelInTheDataForTheWantedHeading) {
  EXPECT_EQ(refusal("a,b\n1,2\n3,level\n4,5\n", level),
            R"(t.csv: no column "level"; the table has "a" and "b")");
  expect_read("Jan,1\nmonth,level\nFeb,2\n", level, {2}, {"took what stands above row 2 for a title"});
}

TEST(CsvReader, TakesColumnsInOrderForNamesButNotForPositions) {
  expect_read("5,2\n", {.columns = {{"b"}, {"a"}}}, {5, 2},
              {R"(there is no header, so took the columns in order as "b" and "a")"});
  EXPECT_EQ(numbers("5,2\n", {.columns = {{"0"}, {"1"}}}), (Numbers{5, 2}));
  EXPECT_EQ(refusal("5,2\n", {.columns = {{"2"}, {"3"}}}),
            R"(t.csv: no column "3"; the table has no header, so choose by position, from 1 to 2)");
  EXPECT_EQ(refusal("5,\n6,\n", {.columns = {{"2"}}}),
            R"(t.csv: no column "2"; the table has no header, so choose by position, from 1 to 1)");
  expect_read("5\n6\n", {.columns = {{"2"}}, .has_header = false}, {5, 6},
              {R"(there is no header, so took the columns in order as "2")"});
}

TEST(CsvReader, TellsOfEveryKindOfRowThatMayHaveBeenData) {
  const std::string empty = "skipped row 3 and other empty rows; write NA where a value is missing";
  expect_read("level\n1\n\n2\n\n3\n\n", level, {1, 2, 3}, {empty});
  expect_read("month,level\nJan,1\n,\nMar,2\n", level, {1, 2}, {empty});
  expect_read(",\nmonth,level\nJan,1\n\nMar,2\n\n", level, {1, 2}, {});
  expect_read("month,level\nJan,1\n,\n", level, {1}, {empty});
  expect_read("month,level\nJan,1\n\"\",\"\"\n\nMar,2\n", level, {1, 2}, {empty});
  expect_read("level\n1\n\n", level, {1}, {empty});
  expect_read("id,level,note\n# 7,1,\nx,2,\n", level, {2},
              {R"(took row 2 and others that start with "# " for comments)"});
  expect_read("id,level\n# 7,1\n\"# 8\",2\n#9,3\n", level, {2, 3},
              {R"(took row 2 and others that start with "# " for comments)"});
  expect_read("n,month,level\n1,Jan,1\n2,Feb,2\n,Total,3\n", level, {1, 2},
              {R"(took row 4 ("Total") and what follows for a footer)"});
  expect_read("kind,level\ntotal,1\npart,2\ntotal,3\n", level, {1, 2, 3},
              {R"(took row 2 ("total") and those like it for data, as more data follows)"});
}

TEST(CsvReader, NeverJoinsRowsOrDigitsAtAStrayQuote) {
  EXPECT_EQ(refusal("name,level\n\"Al,1\nBo,2\n\"Cy,3\nDi,4\n", level),
            "t.csv: row 2: the quote that opens column 1 is not closed where a cell ends");
  EXPECT_EQ(refusal("level\n1\n\"1\"2\n", level),
            R"(t.csv: row 3, column "level": expected a number, found ""1"2")");
  EXPECT_EQ(read("name,x\n\"Big\" Al ,1\n").at("name").values.values<std::string>()[0], "\"Big\" Al");
}

TEST(CsvReader, TellsSpacesBetweenColumnsFromThoseBetweenThousands) {
  expect_read("100 200\n3 400\n", two_numbers, {100, 200, 3, 400}, {as_data});
  expect_read("day level\n100 200\n3 400\n", level, {200, 400}, {});
  expect_read("100 200\n3 400\n5 6\n", {.columns = {{"2"}}}, {200, 400, 6}, {as_data});
  expect_read("level\n100 200\n3 400\n", one_number, {100200, 3400}, {});
  expect_read("100 200\n3 400\n", one_number, {100200, 3400},
              {"took the spaces in numbers for thousands; give --separator ' ' if they part columns (in C++, "
               "the option `separator`)"});
}

TEST(CsvReader, LearnsADecimalCommaFromColumnsThatItDoesNotRead) {
  EXPECT_EQ(numbers("level;b\n1,234;0,5\n", level), Numbers{1.234});
  EXPECT_EQ(numbers("level\tb\n1.234\t1.000,5\n", level), Numbers{1234});
  EXPECT_NE(refusal("level\tb\n1.234\t0,5\n", level).find("decimals or thousands"), std::string::npos);
  EXPECT_EQ(numbers("level\tb\n1.5\t0,5\n", level), Numbers{1.5});
}

TEST(CsvReader, AddsTheOtherNumbersAndSaysWhereEachColumnStands) {
  std::istringstream input("a,name,Level,b\n1,x,2,3\n");
  CsvReader reader(input, "t.csv",
                   {.columns = {{"level"}, {"z", ColumnType::unused}}, .other_numbers = true});
  EXPECT_EQ(to_csv(reader.rest()), "level,z,a,b\n2,nan,1,3\n");
  EXPECT_EQ(reader.headings(), (Texts{"a", "name", "Level", "b"}));
  EXPECT_EQ(reader.position(0), 2);
  EXPECT_EQ(reader.position(1), std::nullopt);
  EXPECT_EQ(reader.position(3), 3);
}

TEST(CsvReader, ReadsMissingValuesAsPandasDoes) {
  const Table table = read("x,kind\nNA,a\n,NA\nnull,\"\"\nNaN,na\n2,None\n");
  EXPECT_TRUE(all_close(table.at("x").values.values<double>(), Numbers{NAN, NAN, NAN, NAN, 2}, 0));
  EXPECT_EQ(table.at("kind").missing, (std::vector<bool>{false, true, true, false, true}));
  EXPECT_TRUE(all_close(numbers("x\n\"\"\n\n1\n", one_number), Numbers{NAN, 1}, 0));
  EXPECT_TRUE(all_close(numbers("Jan,NA\nFeb,1\n", one_number), Numbers{NAN, 1}, 0));
}

TEST(CsvReader, CopiesVerbatimColumnsUnchangedAndLeavesThemOutOfTheInputs) {
  const Table table = read("id,x\n007,1\nNA,2\n", {.number_columns = 1, .verbatim = {"id"}});
  EXPECT_EQ(to_csv(table), "x,id\n1,007\n2,NA\n");
}

TEST(CsvReader, NamesTheRowAndColumnOfABadCell) {
  EXPECT_EQ(refusal("title\n\nmonth,level\nJan,1\nFeb,1.5x\n", level),
            R"(t.csv: row 5, column "level": expected a number, found "1.5x")");
  EXPECT_EQ(refusal("1,2\n3,4\n5,five\n", two_numbers),
            R"(t.csv: row 3, column 2: expected a number, found "five")");
  EXPECT_EQ(refusal("x\n1\n2\nabc\n3\n", one_number),
            R"(t.csv: row 4, column "x": expected a number, found "abc")");
  EXPECT_EQ(refusal("level\n1\n12%\n", level),
            R"(t.csv: row 3, column "level": expected a number, found "12%")");
  EXPECT_EQ(refusal("kind,x\ncaf\xe9,1\n", {}),
            R"(t.csv: row 2, column "kind": "caf\xe9" is not UTF-8; save the table as CSV in UTF-8)");
}

TEST(CsvReader, NeverTakesABadFirstRowForTheHeader) {
  EXPECT_EQ(refusal("month,x\nJan,#DIV/0!\nFeb,2\nMar,3\n", one_number),
            R"(t.csv: row 2, column "x": expected a number, found "#DIV/0!")");
  EXPECT_EQ(refusal("x\nabout 1\n2\n3\n", one_number),
            R"(t.csv: row 2, column "x": expected a number, found "about 1")");
  EXPECT_EQ(refusal("2024-01,oops\n2024-02,2\n2024-03,3\n", one_number),
            R"(t.csv: row 1, column 2: expected a number, found "oops")");
}

TEST(CsvReader, RefusesNumbersThatCouldBeReadTwoWays) {
  const std::string hint =
      " could have decimals or thousands; give the decimal mark with --decimal (in C++, the option "
      "`decimal_mark`)";
  EXPECT_EQ(refusal("a;level\nx;1.234\ny;17\n", level), R"(t.csv: row 2, column "level": "1.234")" + hint);
  EXPECT_EQ(refusal("a,level\nx,\"1,234\"\ny,17\n", level),
            R"(t.csv: row 2, column "level": "1,234")" + hint);
  EXPECT_EQ(refusal("a;level\nx;0,5\ny;1.234\n", level), R"(t.csv: row 3, column "level": "1.234")" + hint);
  EXPECT_EQ(
      refusal("a;level\nx;0,5\ny;2.5\n", level),
      R"(t.csv: row 3, column "level": expected a number with a decimal comma, as in the rest of the table, found "2.5")");
  EXPECT_EQ(numbers("a;level\nx;1,234\ny;0,5\n", level), (Numbers{1.234, 0.5}));
  EXPECT_EQ(numbers("a;level\nx;1.234\n", {.columns = {{"level"}}, .decimal_mark = ','}), Numbers{1234});
}

TEST(CsvReader, RefusesRowsOfAnotherWidth) {
  EXPECT_EQ(refusal("month,level\nJan,1\nFeb\nMar,3\n", level), "t.csv: row 3: expected 2 cells, found 1");
  EXPECT_EQ(refusal("month,level\nJan,1\nFeb,2\n2024-0", level), "t.csv: row 4: expected 2 cells, found 1");
  EXPECT_EQ(refusal("month,level\nJan,1,5\nFeb,2,5\n", level),
            "t.csv: row 2: expected 2 cells, found 3; a cell with a comma in it needs quotes");
  EXPECT_EQ(refusal("month,level\n\"Jan,1\nFeb,2\n", level),
            "t.csv: row 2: the quote that opens column 1 is never closed");
}

TEST(CsvReader, SaysWhyColumnsCannotBeChosen) {
  EXPECT_EQ(refusal("a,b\n1,2\n", level), R"(t.csv: no column "level"; the table has "a" and "b")");
  EXPECT_EQ(refusal("level,level\n1,2\n", level),
            R"(t.csv: columns 1 and 2 are both headed "level"; choose by position)");
  EXPECT_EQ(
      refusal("a,b\n1,2\n", one_number),
      R"(t.csv: expected 1 column of numbers, found 2 ("a" and "b"); choose with --columns (in C++, the option `read_from`))");
  EXPECT_EQ(refusal("month,level\n", level), "t.csv: the table has no rows of data");
  EXPECT_EQ(refusal("", level), "t.csv: the table has no rows of data");
  EXPECT_EQ(refusal("\xff\xfex\0\n\0"s, level), "t.csv: this is not UTF-8 text but UTF-16; save it as UTF-8");
}

TEST(CsvReader, GivesALongTableInBlocksAndLocatesCellsInEach) {
  std::string text = "level\n";
  for (int row = 0; row < 200'000; ++row) text += std::to_string(row) + "\n";
  std::istringstream input(text);
  CsvReader reader(input, "t.csv", level);
  const std::size_t first = reader.next().rows();
  const Table second = reader.next();
  ASSERT_EQ(first + second.rows(), 200'000U);
  EXPECT_EQ(second.at("level").values.values<double>()[0], static_cast<double>(first));
  EXPECT_EQ(reader.locate(InvalidCell("odd", 1, 0)).what(),
            "t.csv: row " + std::to_string(first + 3) + ", column \"level\": odd");
  EXPECT_EQ(reader.next().rows(), 0U);
}

TEST(CsvWriter, KeepsTextFromBecomingAFormulaOrAControlCode) {
  const std::vector<std::string> texts = {"=1+1", " @SUM(A1)", "-1", "-x", "a,\"b\"", "\x1b[2J", "x;=1", ""};
  EXPECT_EQ(to_csv(Table({{"+name", Tensor(texts)}})),
            "'+name\n'=1+1\n\"' @SUM(A1)\"\n-1\n'-x\n\"a,\"\"b\"\"\"\n\\x1b[2J\n\"x;=1\"\n\"\"\n");
}

TEST(CsvWriter, KeepsTextFromBecomingAComment) {
  const std::string text = "id,x\n\"# 7\",1\n";
  EXPECT_EQ(to_csv(read(text)), text);
}

TEST(CsvWriter, WritesNumbersThatReadBackExactly) {
  std::mt19937_64 random(1);
  Numbers values = {0.1, 1.234, 5e-324, 1e22};
  while (values.size() < 2000) {
    if (const auto value = std::bit_cast<double>(random()); std::isfinite(value)) values.push_back(value);
  }
  const std::string text = to_csv(Table({{"level", Tensor(values)}}));
  EXPECT_TRUE(text.starts_with("level\n0.1\n1.234\n5e-324\n1e+22\n"));
  EXPECT_EQ(numbers(text, level), values);
}

}  // namespace
}  // namespace modelkeep
